import { randomUUID } from 'node:crypto';

const callId = () => `call_${randomUUID().replaceAll('-', '')}`;

function message(block, delta, stop_reason) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const start = { id: callId(), type: 'message', role: 'assistant', model: 'stand-in', content: [], usage };
  return [
    { type: 'message_start', message: start },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ];
}

const toolUse = (name, input) =>
  message(
    { type: 'tool_use', id: callId(), name, input: {} },
    { type: 'input_json_delta', partial_json: JSON.stringify(input) },
    'tool_use',
  );

const response = (item) => [
  { type: 'response.output_item.done', item },
  { type: 'response.completed', response: { id: callId() } },
];

const functionCall = (name, input, more) =>
  response({ type: 'function_call', call_id: callId(), name, arguments: JSON.stringify(input), ...more });
const customCall = (name, input) => response({ type: 'custom_tool_call', call_id: callId(), name, input });

/**
 * For each client: where its program is in the cache, its API's route, whether a request is the agent's, the conversation in a request, whether an
 * item of that is the model's own, and the events of each step that the model can take.
 */
export const DIALECTS = {
  claude: {
    program: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,
    route: '/v1/messages',
    isAgents: ({ tools }) => tools?.length > 0,
    conversation: ({ messages }) => messages,
    isModels: ({ role }) => role === 'assistant',
    say: (text) => message({ type: 'text', text: '' }, { type: 'text_delta', text }, 'end_turn'),
    shell: (command) => toolUse('Bash', { command }),
    background: (command) => toolUse('Bash', { command, run_in_background: true }),
    write: (path, content) => toolUse('Write', { file_path: `/workspace/${path}`, content }),
    mcp: (server, tool) => toolUse(`mcp__${server}__${tool}`, {}),
  },
  codex: {
    program: `@openai/codex-linux-${process.arch}/vendor/${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-unknown-linux-musl/bin/codex`,
    route: '/v1/responses',
    isAgents: ({ text }) => !text?.format,
    conversation: ({ input }) => input,
    isModels: ({ role, type }) => role === 'assistant' || type?.endsWith('_call'),
    say: (text) => response({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }),
    shell: (cmd) => functionCall('exec_command', { cmd, yield_time_ms: 30_000 }),
    background: (cmd) => functionCall('exec_command', { cmd, yield_time_ms: 250 }),
    write: (path, content) =>
      customCall('apply_patch', `*** Begin Patch\n*** Add File: ${path}\n+${content}\n*** End Patch\n`),
    mcp: (server, tool) => functionCall(tool, {}, { namespace: `mcp__${server}` }),
    /** Codex's default model reaches the shell from JavaScript. */
    script: (cmd) => customCall('exec', `text((await tools.exec_command(${JSON.stringify({ cmd })})).output);`),
  },
};
