// Cancel, stop, steer, resume, fork and delete. Each says what it will do, and asks first.
import type { ComponentChildren } from 'preact';
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import { formatUsd } from '../../../core/budget/money';
import { raisedLimits } from '../../../core/run/raised-limits';
import { isOpen } from '../../../core/run/report';
import type { Action, Done } from '../../actions';
import type { LiveRunPage } from '../../shapes';
import { go } from '../address';
import { Problem } from '../parts/states';
import { AWAITS_WORKER, useAction, ViewerContext } from '../server';

type Name = Exclude<Action, { call: string }>['action'];

interface Operation {
  label: string;
  about: string;
  done: string;
  isGrave?: boolean;
  isOffered: (page: LiveRunPage) => boolean;
  fields?: (page: LiveRunPage) => ComponentChildren;
}

/** Its parent or its job pays for it, and holds its answer. */
const isPart = ({ parent, report }: LiveRunPage) => Boolean(parent ?? report.job);

const Message = ({ required }: { required?: boolean }) => (
  <label>
    Message to the agent{!required && ' (optional)'}
    <textarea name="message" rows={3} required={required} />
  </label>
);

const Amount = (props: { name: string; label: string; value?: number; step?: string; max?: number }) => (
  <label>
    {props.label}
    <input
      type="number"
      name={props.name}
      defaultValue={props.value}
      min={props.step ? 0 : 1}
      max={props.max}
      step={props.step}
    />
  </label>
);

function resumeFields({ report, kind }: LiveRunPage) {
  const { usd, turns, minutes } = raisedLimits(report);
  const { spend } = report;
  const label = `Limit in dollars for the whole ${kind} (${formatUsd(spend.usd)} of ${formatUsd(spend.limitUsd)} is spent)`;
  return (
    <>
      <Amount name="usd" label={label} value={usd} step="any" />
      {turns && <Amount name="turns" label="Limit on turns" value={turns} />}
      {minutes && <Amount name="minutes" label="Limit on working time, in minutes" value={minutes} />}
      {report.reason === 'tokens' && (
        <Amount name="tokens" label="Limit on tokens" value={2 * (spend.inputTokens + spend.outputTokens)} />
      )}
      {kind !== 'job' && <Message required={report.status === 'answered'} />}
    </>
  );
}

const OPERATIONS: Record<Name, Operation> = {
  resume: {
    label: 'Resume',
    about: 'It goes on from where it ended. What it has spent still counts.',
    done: 'Resumed.',
    isOffered: (page) =>
      !isOpen(page.report) && !isPart(page) && !(page.kind === 'job' && page.report.status === 'answered'),
    fields: resumeFields,
  },
  steer: {
    label: 'Steer',
    about: 'The agent reads your message at its next turn.',
    done: 'Your message was sent.',
    isOffered: ({ report, kind }) => isOpen(report) && kind !== 'job',
    fields: () => <Message required />,
  },
  stop: {
    label: 'Stop the reply',
    about: 'What was said stays, and no further call starts. The conversation stays open.',
    done: 'The reply was stopped.',
    isOffered: ({ report, kind }) => isOpen(report) && kind === 'conversation',
  },
  fork: {
    label: 'Fork',
    about: 'A new run asks for one turn again, under today’s agent. It repeats no effect without approval.',
    done: 'Forked.',
    isOffered: ({ report, kind }) => kind !== 'job' && report.turns > 0,
    fields: ({ report: { diagnosis, turns } }) => [
      <Amount name="turn" label="Turn to ask for again" value={diagnosis?.turns[0] ?? turns} max={turns} />,
      <Message />,
    ],
  },
  cancel: {
    label: 'Cancel',
    about: 'It ends now, with its subagents. It can be resumed later.',
    done: 'It was asked to end.',
    isGrave: true,
    isOffered: ({ isAlive }) => isAlive,
  },
  delete: {
    label: 'Delete',
    about: 'This erases it for good, with its resumes, subagents, items and files. It can take a minute.',
    done: 'Deleted.',
    isGrave: true,
    isOffered: (page) => !isPart(page),
  },
};

export function Operate({ page, reload }: { page: LiveRunPage; reload: () => void }) {
  const { may } = useContext(ViewerContext);
  const [chosen, choose] = useState<Name>();
  const [said, say] = useState('');
  const offered = (Object.keys(OPERATIONS) as Name[]).filter(
    (name) => may.includes('operate') && OPERATIONS[name].isOffered(page),
  );
  function finish(name: Name, { fork, awaitsWorker }: Done) {
    if (fork) return go({ view: 'run', id: fork });
    if (name === 'delete') return go({ view: 'runs' });
    say(`${OPERATIONS[name].done} ${awaitsWorker ? AWAITS_WORKER : ''}`);
    reload();
  }
  return (
    <div class="operate">
      <div class="buttons">
        {offered.map((name) => (
          <button
            key={name}
            class={name === 'resume' && page.report.status !== 'answered' ? 'primary' : ''}
            onClick={() => choose(name)}
          >
            {OPERATIONS[name].label}
          </button>
        ))}
        {page.temporalUrl && (
          <a class="button" href={page.temporalUrl} target="_blank" rel="noreferrer">
            Temporal UI <span aria-hidden="true">↗</span>
          </a>
        )}
      </div>
      <p class="aside" role="status">
        {said}
      </p>
      {chosen && (
        <Dialog
          name={chosen}
          page={page}
          onClose={() => choose(undefined)}
          onDone={(done) => finish(chosen, done)}
        />
      )}
    </div>
  );
}

function actionOf(action: Name, id: string, form: FormData): Action {
  const text = (name: string) => (form.get(name) as string | null)?.trim() || undefined;
  const number = (name: string, unit = 1) => (text(name) ? Number(text(name)) * unit : undefined);
  const message = text('message');
  if (action === 'steer') return { action, id, message: message ?? '' };
  if (action === 'fork') return { action, id, message, turn: number('turn') ?? 0 };
  if (action !== 'resume') return { action, id };
  const limits = {
    usd: number('usd'),
    turns: number('turns'),
    tokens: number('tokens'),
    time: number('minutes', 60_000),
  };
  return { action, id, message, limits };
}

function Dialog(props: { name: Name; page: LiveRunPage; onClose: () => void; onDone: (done: Done) => void }) {
  const { name, page } = props;
  const { label, about, isGrave, fields } = OPERATIONS[name];
  const { by } = useContext(ViewerContext);
  const { send, isBusy, trouble } = useAction();
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const done = await send(actionOf(name, page.report.id, new FormData(event.target as HTMLFormElement)));
    if (!done) return;
    dialog.current?.close();
    props.onDone(done);
  }
  const title = name === 'stop' ? label : `${label} this ${page.kind}`;
  return (
    <dialog ref={dialog} onClose={props.onClose} aria-labelledby="dialog-title">
      <form onSubmit={(event) => void submit(event)}>
        <h2 id="dialog-title">{title}</h2>
        <p>{about}</p>
        {fields?.(page)}
        <Problem trouble={trouble} />
        <p class="aside">This is recorded as done by {by}.</p>
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Go back
          </button>
          <button class={isGrave ? 'grave' : 'primary'} disabled={isBusy}>
            {isBusy ? 'Working…' : title}
          </button>
        </div>
      </form>
    </dialog>
  );
}
