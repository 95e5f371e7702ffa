// Tells the model how much of its limits is left. A reminder joins a request that is made anyway, at its end.
import { spent } from '../budget/ledger';
import { formatNano } from '../budget/money';
import { formatDuration, plural } from '../text';
import { runnerNote } from '../transcript/authors';
import { timeLeftMs, turnsLeft } from './limits';
import { bookOf, type Reminded, type RunState } from './state';

interface Gauge {
  name: keyof Reminded;
  limit: number;
  used: number;
  left: string;
}

/** A loan from a pool or a job is not among them, since the run asks for more when that is spent. */
function gauges(state: RunState): Gauge[] {
  const { ledger, billsDue = [], message, rules } = state;
  const { nano, tokens = Infinity, turns, timeMs } = rules.limits;
  // What is only held for a stopped call is mostly about to come back.
  const gone = (unit: 'nano' | 'tokens') =>
    billsDue.reduce((sum, { held }) => sum - held[unit], spent(ledger)[unit]);
  const seconds = Math.ceil(timeLeftMs(state, rules.wrapUp) / 1000);
  return [
    { name: 'money', limit: nano, used: gone('nano'), left: formatNano(Math.max(0, nano - gone('nano'))) },
    { name: 'tokens', limit: tokens, used: gone('tokens'), left: plural(tokens - gone('tokens'), 'token') },
    {
      name: 'turns',
      limit: turns,
      used: state.turns - (message?.turns ?? 0),
      left: plural(turnsLeft(state, rules.wrapUp), 'turn'),
    },
    {
      name: 'time',
      limit: timeMs,
      used: state.workingMs - (message?.workingMs ?? 0),
      left: formatDuration(seconds * 1000),
    },
  ];
}

export interface Reminder {
  text: string;
  reminded?: Reminded;
}

/** What the model has yet to be told: that it has passed a mark, or that a higher limit has put it back below one. */
export function reminderDue(state: RunState): Reminder | undefined {
  const { reminders } = bookOf(state);
  const { wrapUp } = state.rules;
  if (!reminders || turnsLeft(state, wrapUp) <= 0 || timeLeftMs(state, wrapUp) <= 0) return undefined;
  const { percents, says } = reminders;
  const readings = gauges(state).map((gauge) => ({
    ...gauge,
    mark: percents.findLast((percent) => gauge.used * 100 >= gauge.limit * percent) ?? 0,
    told: state.reminded?.[gauge.name] ?? 0,
  }));
  const changed = readings.filter(({ mark, told }) => mark !== told);
  if (changed.length === 0) return undefined;

  const passed = readings.filter(({ mark }) => mark > 0);
  const sentences = changed.map(({ name, mark, told, left, limit }) => {
    const what = state.conversation && (name === 'turns' || name === 'time') ? says.ofReply(name) : name;
    if (limit === Infinity) return says.lifted(what);
    return mark > told ? says.passed(mark, what, left) : says.raised(what, left);
  });
  const highest = Math.max(0, ...passed.map(({ mark }) => mark));
  const advice = says.advice[percents.indexOf(highest) + 1]!;
  return {
    text: [...sentences, advice, ...(state.conversation ? [says.keepToYourself] : [])].join(' '),
    reminded: highest > 0 ? Object.fromEntries(passed.map(({ name, mark }) => [name, mark])) : undefined,
  };
}

/** For a reminder that goes with a tool's result. */
export const reminderGiven = (state: RunState, { reminded }: Reminder): RunState => ({ ...state, reminded });

/** For a request that has no new result to carry one. */
export function reminderAdded(state: RunState): RunState {
  const due = !state.paused && reminderDue(state);
  return due ? { ...reminderGiven(state, due), pending: [...state.pending, runnerNote(due.text)] } : state;
}
