import { Type } from 'typebox';
import type { Routes } from '../context.js';
import { Problem } from '../problem.js';
import { Described, Strict } from '../schemas/builders.js';
import { Document, documentView } from '../schemas/contract.js';
import { findExecution, RUN_PROBLEMS, RunParams } from './find-execution.js';

export const documentRoutes: Routes = (app, { documents, executions }) => {
  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/documents',
    config: { access: 'read' },
    schema: {
      operationId: 'listDocuments',
      summary: "List a run's documents",
      params: RunParams,
      response: {
        200: Described('The current revision of each.', { documents: Type.Array(Document) }),
        ...RUN_PROBLEMS,
      },
    },
    handler: ({ params }) => ({
      documents: documents.current(findExecution(executions, params.run_id).run_id).map(documentView),
    }),
  });

  app.route({
    method: 'GET',
    url: '/v1/runs/:run_id/documents/:key',
    config: { access: 'read' },
    schema: {
      operationId: 'getDocument',
      summary: 'Read a document',
      params: Type.Object({ ...RunParams.properties, key: Type.String() }),
      querystring: Strict({
        revision: Type.Optional(Type.Integer({ minimum: 1, description: 'By default, the current one.' })),
      }),
      response: {
        200: Described('Markdown, with secrets masked.', { ...Document.properties, content: Type.String() }),
        ...RUN_PROBLEMS,
      },
    },
    handler: ({ params, query }) => {
      const found = documents.read(findExecution(executions, params.run_id).run_id, params.key, query.revision);
      if (!found) throw new Problem(404, 'The run has no such document or revision.', 'key');
      return documentView(found);
    },
  });
};
