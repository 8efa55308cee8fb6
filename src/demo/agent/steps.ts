/** What the stand-in Warp tells its agent to do next, in place of a model or a user. */
export type Step =
  | { is: 'prompt'; text: string }
  | { is: 'shell'; command: string }
  /** Any other tool. Its hooks fire, and nothing else happens. */
  | { is: 'tool'; name: string; input: object }
  /** `background` has the commands that are still running, which Claude Code lists in its Stop event. */
  | { is: 'stop'; summary?: string; background?: string[] }
  | { is: 'interrupt' };

/** What the agent tells Warp after it has started, and after each step. */
export interface StepResult {
  /** What the model would be told. */
  output: string;
  /** A hook denied the tool call, or sent the agent back to work. */
  refused?: boolean;
  /** A shell step's command, and its exit status if it ran. */
  command?: string;
  status?: number;
}

export type StopStep = Step & { is: 'stop' };

/** How one harness fires its hooks. A method that returns text returns a hook's message for the model. */
export interface HookProtocol {
  sessionStart(): Promise<string>;
  prompt(text: string): Promise<void>;
  /** Returns the reason if the call is denied. */
  beforeTool(name: string, input: object): Promise<string | undefined>;
  beforeShell(command: string): Promise<string | undefined>;
  afterShell(command: string, result: StepResult): Promise<void>;
  /** Returns the reason if the stop is refused. `continuations` counts the earlier refusals in this turn. */
  stop(step: StopStep, continuations: number): Promise<string | undefined>;
  interrupt(): Promise<void>;
}
