import { Type } from 'typebox';
import { findExecution, type Routes, RUN_PROBLEMS, RunParams, STRICT } from '../context.js';
import { Problem } from '../problem.js';
import { Document, documentView } from '../schemas/contract.js';

export const documentRoutes: Routes = (app, { documents, executions }, done) => {
  app.get(
    '/v1/runs/:run_id/documents',
    {
      config: { access: 'read' },
      schema: {
        operationId: 'listDocuments',
        tags: ['Contracts'],
        summary: "List a run's documents",
        params: RunParams,
        response: {
          200: Type.Object({ documents: Type.Array(Document) }, { description: 'The current revision of each.' }),
          ...RUN_PROBLEMS,
        },
      },
    },
    ({ params }) => ({
      documents: documents.current(findExecution(executions, params.run_id).run_id).map(documentView),
    }),
  );

  app.get(
    '/v1/runs/:run_id/documents/:key',
    {
      config: { access: 'read' },
      schema: {
        operationId: 'getDocument',
        tags: ['Contracts'],
        summary: 'Read a document',
        params: Type.Object({ ...RunParams.properties, key: Type.String() }),
        querystring: Type.Object(
          { revision: Type.Optional(Type.Integer({ minimum: 1, description: 'By default, the current one.' })) },
          STRICT,
        ),
        response: {
          200: Type.Object(
            { ...Document.properties, content: Type.String() },
            { description: 'Markdown, with secrets masked.' },
          ),
          ...RUN_PROBLEMS,
        },
      },
    },
    ({ params, query }) => {
      const found = documents.read(findExecution(executions, params.run_id).run_id, params.key, query.revision);
      if (!found) throw new Problem(404, 'The run has no such document or revision.', 'key');
      return documentView(found);
    },
  );
  done();
};
