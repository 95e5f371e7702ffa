import { Argument, Command, Option } from 'commander';
import { STOP_REASONS } from '../src/core/guard/diagnosis';
import { FAILURE_REASONS, STATUSES } from '../src/core/run/report';
import { dollars, host, label, modelList, time, timeOrOff, wholeNumber } from './input/flags';
import { jsonObject } from './input/json';

export const program = new Command('loopfuse')
  .description(
    'Run AI agents as Temporal workflows: crash-safe, under a hard budget, stopped when they loop.',
  )
  .version(load<{ version: string }>('loopfuse/package.json').version)
  .configureOutput({
    outputError: (message, write) =>
      write(message.replace(/too many arguments.*/, (problem) => `${problem} ${argumentsHint(problem)}`)),
  })
  .exitOverride();

const argumentsHint = (problem: string) =>
  problem.includes("'chat'")
    ? 'Type messages at its prompt, and name an agent file with --agent.'
    : 'Put a task or a message in quotes.';

function load<T>(path: string): T {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require(path) as T;
}

/** Adds `commands/<name>.ts`, which is loaded only when it runs: some of them load a whole Temporal worker. */
function command(usage: string, description: string, ...options: Option[]): Command {
  const added = program.command(usage).description(description);
  for (const option of options) added.addOption(option);
  return added.action(async (...args: unknown[]) => {
    const module = load<{ default: (...args: unknown[]) => Promise<number | void> }>(
      `./commands/${added.name()}.js`,
    );
    process.exitCode = (await module.default(...args)) ?? 0;
  });
}

const json = new Option('--json', 'print only JSON on stdout');
const converter = new Option(
  '--data-converter <file>',
  'a module whose default export is a Temporal data converter',
).env('LOOPFUSE_DATA_CONVERTER');
const common = [json, converter];
const id = new Option(
  '--id <id>',
  'the id of the run; use it again with the same agent and task to continue that run',
);
const limits = [
  new Option('--max-usd <dollars>', 'the most that the run may be billed').argParser(dollars),
  new Option('--max-turns <count>', 'the most model replies').argParser(wholeNumber),
  new Option('--max-tokens <count>', 'the most input, cache and output tokens').argParser(wholeNumber),
  new Option('--max-time <time>', 'the most working time, such as 90s or 10m').argParser(time),
];
const pool = new Option('--pool <name>', 'a shared budget that must also cover the run');
const outage = new Option(
  '--outage <time>',
  'how long to wait for a provider that is down, or off (default: 1h)',
).argParser(timeOrOff);
const status = new Option('--status <status>', 'only this status').choices(STATUSES);
const reason = new Option('--reason <reason>', 'only this reason for stopping or failing').choices([
  ...STOP_REASONS,
  ...FAILURE_REASONS,
]);
const stuck = new Option('--stuck', 'only runs that are warned, retrying, long silent or without a worker');
const mcpConfig = new Option('--mcp-config <file>', 'add the MCP servers of a .mcp.json');
const toolSearch = new Option(
  '--tool-search',
  'let the model search for MCP tools, instead of sending them all',
);
const assistant = [
  new Option('--model <model>', "the built-in assistant's model: a Claude id, openai:ID or google:ID"),
  new Option('--allow-write', 'let the assistant write and edit files in the current folder'),
  new Option('--allow-shell', 'let the assistant run commands in a sandbox, each after your approval'),
  new Option('--allow-host <host>', 'let its commands reach this host; repeat it for more').argParser(host),
  new Option('--no-sandbox', 'run its commands with all your own access'),
  new Option('--yes', "run the assistant's commands without asking"),
].map((option) => option.conflicts('agent'));
const agentFile = (description: string) => new Option('--agent <file>', description);

const vars = new Option('--vars <json>', "a JSON object for the agent's tools and hooks").argParser(
  jsonObject,
);
const labels = new Option('--label <name=value>', 'short text to find it by; repeat it for more').argParser(
  label,
);
const given = [
  vars,
  labels,
  new Option('--attach <file>', 'add an image, a PDF or a text file; repeat it for more').argParser(
    (file, earlier: string[] = []) => [...earlier, file],
  ),
];
const forJobs = [
  new Option(
    '--max-item-usd <dollars>',
    "the most for one item of a job (default: its agent's limit)",
  ).argParser(dollars),
  new Option(
    '--concurrency <count>',
    'items of a job to run at once (default: 10, or 1000 in batches)',
  ).argParser(wholeNumber),
];
const by = new Option('--by <name>', 'who did this, for the record');
const servedHere = [
  agentFile('the agent file; without it, an assistant that can read the current folder'),
  new Option('--name <agent>', 'which agent of the file to run (default: the first)'),
  ...assistant,
  mcpConfig,
  toolSearch,
  pool,
  outage,
  ...given,
  ...limits,
  ...common,
];

command(
  'run <task>',
  'run one task here, with live progress; "-" reads the task from stdin',
  id,
  ...servedHere,
);
command(
  'chat',
  'hold a conversation here; from a pipe, each line is a message',
  new Option('--id <id>', 'the id of the conversation; use it again to come back to it'),
  ...servedHere,
);
command(
  'worker',
  "serve a file's agents until stopped",
  agentFile('the agent file').makeOptionMandatory(),
  mcpConfig,
  toolSearch,
  outage,
  new Option('--metrics <host:port>', 'serve Prometheus metrics there'),
  ...common,
);
command(
  'submit <name> <task>',
  'start a run for a worker, and print its id',
  id,
  pool,
  ...given,
  ...limits,
  ...common,
);
command(
  'map <name> <file>',
  'run an agent on each task of a JSON Lines or CSV file, as one job under one budget',
  new Option(
    '--id <id>',
    'the id of the job; use it again with the same file to attach',
  ).makeOptionMandatory(),
  new Option('--max-usd <dollars>', 'the most that all items together may be billed')
    .argParser(dollars)
    .makeOptionMandatory(),
  ...forJobs,
  new Option('--batch', 'use Message Batches: half the price, but a turn may take up to a day'),
  agentFile('serve the job here, instead of leaving it to a worker'),
  mcpConfig,
  toolSearch,
  pool,
  labels,
  outage,
  ...limits.slice(1),
  ...common,
);
command('wait <id>', 'wait for a run or a job to end, and print its answers', ...common);
command(
  'list',
  'list runs: the open ones, then the newest',
  status,
  new Option('--agent <name>', 'only this agent'),
  reason,
  new Option('--pool <name>', 'only runs on this pool'),
  new Option('--job <id>', 'only the items of this job'),
  new Option('--label <name=value>', 'only runs with this label; repeat it for more').argParser(label),
  new Option('--since <when>', 'only runs that last changed since this date, or within a span such as 7d'),
  new Option('--until <when>', 'only runs that last changed up to this date, or this long ago'),
  stuck,
  new Option('--limit <count>', 'the most to list').argParser(wholeNumber).default(30),
  ...common,
).showHelpAfterError();
command(
  'spend',
  'add up what runs have spent',
  new Option('--by <key>', 'agent, model, day, reason or label:NAME').default('agent'),
  new Option('--since <when>', 'from this UTC day, or the one that a span such as 7d goes back to'),
  new Option('--until <when>', 'up to this UTC day'),
  new Option('--label <name=value>', 'only runs with this label; repeat it for more').argParser(label),
  new Option('--csv', 'print CSV'),
  ...common,
).showHelpAfterError();
command(
  'inbox',
  'list the calls that wait for a person, oldest first',
  new Option('--label <name=value>', 'only runs with this label; repeat it for more').argParser(label),
  ...common,
);
command(
  'logs <id>',
  "print a run's steps",
  new Option('-f, --follow', 'go on until it ends or goes idle, with the text as it streams'),
  new Option('-v, --verbose', "add each call's arguments, result, duration and stack"),
  ...common,
);
command('cancel <id>', 'end a run or a job', by, ...common);
command('stop <id>', "end a conversation's reply, and leave the conversation open", by, ...common);
command('delete <id>', 'erase a run, a conversation or a job for good, with all that it stored', ...common);
command('steer <id> <text>', "add a message at a run's next turn", by, ...common);
command(
  'approve <id> [call]',
  'let a waiting call run',
  new Option('--input <json>', "run it with these arguments, in place of all of the model's").argParser(
    jsonObject,
  ),
  by,
  ...common,
);
command(
  'answer <id> [call] [result]',
  'give a waiting call of an external tool its result, as text or JSON; "-" reads it from stdin',
  new Option('--error', 'tell the model that the call failed, with the result as the reason'),
  by,
  ...common,
).usage('[options] <id> [call] <result>');
command(
  'deny <id> [call]',
  'refuse a waiting call',
  new Option('--reason <text>', 'what to tell the model'),
  by,
  ...common,
);
command(
  'resume [id] [message]',
  'go on with a run or a job that has ended; limits cover the whole of it, including what it has used',
  agentFile(
    "run it here, with live progress, instead of on a worker; with --all, an agent's name to select by",
  ),
  new Option('--message <text>', 'the same as the argument'),
  new Option('--pool <name>', 'move the run to this pool; with --all, only runs on this pool'),
  outage,
  new Option('--all', 'resume every run that the filters select (default: the failed ones)').conflicts([
    'allowWrite',
    'allowShell',
    'allowHost',
    'sandbox',
    'yes',
    'mcpConfig',
    'toolSearch',
  ]),
  status,
  reason,
  stuck,
  new Option('--limit <count>', 'the most to resume').argParser(wholeNumber),
  ...forJobs.map((option) => option.conflicts('all')),
  new Option('--model <model>', 'go on with this model: a Claude id, openai:ID or google:ID'),
  ...assistant.slice(1),
  mcpConfig,
  toolSearch,
  ...limits,
  by,
  ...common,
);
command(
  'fork <id> [message]',
  "start a new run that asks for one of a run's turns again, under today's agent",
  new Option('--turn <number>', 'the turn to ask for again').argParser(wholeNumber).makeOptionMandatory(),
  agentFile('run it here, with live progress, instead of on a worker'),
  new Option('--name <agent>', "which agent to run it with (default: the source's)"),
  new Option('--id <id>', 'the id of the new run'),
  new Option('--live-tools', "run calls with an effect for real, but for the source's once calls"),
  vars,
  labels,
  ...assistant,
  mcpConfig,
  toolSearch,
  pool,
  ...limits,
  by,
  ...common,
);
command(
  'show <id>',
  'print the status of a run and its cost by turn, or the progress of a job',
  new Option('--html <file>', 'write a self-contained page instead'),
  ...common,
);
command(
  'export <id>',
  "print a run's transcript as Messages JSON, with its report",
  new Option('--turn <number>', "print that turn's request, as it was sent, instead").argParser(wholeNumber),
  new Option('--case', 'print a regression case for eval instead').conflicts('turn'),
  ...common,
);
command(
  'files <id>',
  'list what a run changed in its workspace',
  new Option('--turn <number>', 'as the files were at the end of that turn').argParser(wholeNumber),
  new Option('--diff', 'print a patch for git apply').conflicts('json'),
  new Option('--out <dir>', 'write the whole workspace to a new folder'),
  ...common,
);
command('trace <id>', "send a run's whole trace to the collector that OTEL_* names", ...common);
command('audit <paths...>', 'find the loops in transcripts, or in folders of them, and what they cost', json);
command(
  'eval <files...>',
  'run regression cases against an agent',
  agentFile('the agent file').makeOptionMandatory(),
  new Option('--max-usd <dollars>', 'the most that all runs together may be billed')
    .argParser(dollars)
    .default(5),
  mcpConfig,
  toolSearch,
  new Option(
    '--model <model>',
    "use this in place of the agent's model; repeat it to compare models",
  ).argParser(modelList),
  new Option('--repeat <count>', 'runs of each case').argParser(wholeNumber).default(1),
  new Option('--concurrency <count>', 'cases to run at once').argParser(wholeNumber).default(4),
  new Option('--recorded', 'answer read tools from the recording too').conflicts('liveTools'),
  new Option('--live-tools', 'run every tool for real, with its effects'),
  new Option('--junit <file>', 'write the results as JUnit XML'),
  new Option('--baseline <file>', 'fail if turns or tool calls rise above these saved results'),
  new Option('--save-baseline <file>', 'save the results'),
  ...common,
);
command(
  'pool',
  'set or show a shared budget',
  new Option('--max-usd <dollars>', 'the most that its runs may be billed together').argParser(dollars),
  new Option('--per <period>', 'renew the limit this often, in UTC').choices([
    'hour',
    'day',
    'month',
    'total',
  ]),
  ...common,
)
  .addArgument(new Argument('<action>').choices(['set', 'show']))
  .argument('<name>');
command(
  'ui',
  'serve the console on 127.0.0.1: spend, runs, and the calls that wait for a person',
  new Option('--port <port>', 'the port to serve it on (default: any free one)').argParser(wholeNumber),
  by,
  ...common,
);
command(
  'doctor',
  "try loopfuse's assumptions on your own model and cluster",
  agentFile("the agent file whose models to try; without it, the built-in assistant's"),
  assistant[0]!,
  new Option('--max-usd <dollars>', 'the most that the checks may be billed')
    .argParser(dollars)
    .default(0.05),
  ...common,
);
command(
  'server',
  'control the embedded Temporal server',
  new Option('--port <port>', 'the port to start it on (env: LOOPFUSE_PORT)'),
  new Option('--ui-port <port>', 'the port for its UI (env: LOOPFUSE_UI_PORT)'),
  json,
).addArgument(new Argument('<action>').choices(['start', 'stop', 'status']));
