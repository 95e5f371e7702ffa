// One call that waits for a person, beside the talk that led to it.
import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import type { Action } from '../../actions';
import type { WaitingCall } from '../../../client/inbox';
import { Link } from '../address';
import { Facts, LabelTags, When } from '../parts/basics';
import { Loaded, Problem } from '../parts/states';
import { settingFor } from '../run/run-screen';
import { SettingContext } from '../run/setting';
import { Story } from '../run/story';
import { AWAITS_WORKER, useAction, useRead, ViewerContext } from '../server';
import { Arguments } from './arguments';
import { Fields } from './schema-form';

const DONE = { approve: 'You approved', deny: 'You denied', answer: 'You answered' };

/** By the second click of a double one, the next request may have moved under the pointer. */
const ignoreSecondClick = (event: MouseEvent) => event.detail > 1 && event.preventDefault();

/** `isGone` says that it no longer waits. It is still shown, so that nothing moves under the person's hand. */
export function Request({
  request,
  isGone,
  onDecided,
}: {
  request: WaitingCall;
  isGone: boolean;
  onDecided: () => void;
}) {
  const { id, call, tool, input, expiresAt, labels, wanted } = request;
  const mayDecide = useContext(ViewerContext).may.includes('decide');
  const { send, isBusy, trouble } = useAction();
  const [mode, setMode] = useState<'edit' | 'deny'>();
  const [edited, setEdited] = useState(input);
  const [text, setText] = useState('');
  const [reason, setReason] = useState('');
  const [done, setDone] = useState<string>();
  const card = useRef<HTMLElement>(null);
  const isLost = trouble?.code === 'lost';
  // The control that had the focus is gone by now.
  useEffect(() => {
    const next = done || isLost ? 'a' : mode === 'deny' ? 'textarea' : 'form';
    if (mode || done || isLost) card.current?.querySelector<HTMLElement>(next)?.focus();
  }, [mode, done, isLost]);

  function decision(): Extract<Action, { call: string }> {
    const on = { id, call, expiresAt };
    if (mode === 'deny') return { ...on, action: 'deny', reason: reason.trim() || undefined };
    if (wanted === 'answer') return { ...on, action: 'answer', result: text };
    return { ...on, action: 'approve', input: mode === 'edit' ? edited : undefined };
  }
  async function submit(event: SubmitEvent) {
    event.preventDefault();
    const asked = decision();
    const outcome = await send(asked);
    if (outcome) setDone(`${DONE[asked.action]} ${tool}. ${outcome.awaitsWorker ? AWAITS_WORKER : ''}`);
    onDecided();
  }

  const run = <Link to={{ view: 'run', id }}>{id}</Link>;
  if (done || isLost)
    return (
      <article ref={card} class={`notice ${done ? 'good' : 'held'}`}>
        <p role="alert">
          {done ?? [<b>Your decision did not count. </b>, trouble?.message]} See {run}.
        </p>
      </article>
    );

  const field = (label: string, value: string, set: (value: string) => void, required?: boolean) => (
    <label>
      {label}
      <textarea
        rows={3}
        required={required}
        value={value}
        onInput={({ currentTarget }) => set(currentTarget.value)}
      />
    </label>
  );
  const verb =
    wanted === 'answer' ? 'Send the answer' : mode === 'edit' ? 'Approve with these arguments' : 'Approve';
  return (
    <article ref={card} class="card request" aria-label={`${tool} in ${id}`}>
      <div>
        <header>
          <h2>
            <code>{tool}</code>{' '}
            <span class="badge held">{wanted === 'answer' ? 'Needs an answer' : 'Needs approval'}</span>
          </h2>
          <p class="about">
            <Facts
              of={[
                request.agent,
                ['Asked ', <When time={request.askedAt} />],
                ['Expires ', <When time={expiresAt} />],
              ]}
            />{' '}
            <LabelTags labels={labels} />
          </p>
        </header>
        {mode !== 'edit' && <Arguments input={input} />}
        {isGone && !isBusy ? (
          <p class="notice held" role="status">
            This no longer waits: someone else decided it, or it expired or was withdrawn.
          </p>
        ) : mayDecide ? (
          <form tabIndex={-1} onSubmit={(event) => void submit(event)}>
            {mode === 'edit' && <Edit request={request} value={edited} onChange={setEdited} />}
            {mode === 'deny' && field('Reason, which the agent is told (optional)', reason, setReason)}
            {!mode && wanted === 'answer' && field('Your answer', text, setText, true)}
            <Problem trouble={trouble} />
            <div class="buttons">
              <button
                key={mode ?? 'first'}
                class={mode === 'deny' ? 'grave' : 'primary'}
                disabled={isBusy}
                onClick={ignoreSecondClick}
              >
                {mode === 'deny' ? 'Deny' : verb}
              </button>
              {mode && (
                <button type="button" onClick={() => (setMode(undefined), setEdited(input))}>
                  Go back
                </button>
              )}
              {!mode && wanted !== 'answer' && (
                <button type="button" onClick={() => setMode('edit')}>
                  Edit…
                </button>
              )}
              {!mode && (
                <button type="button" onClick={() => setMode('deny')}>
                  Deny…
                </button>
              )}
            </div>
          </form>
        ) : (
          <p class="aside">You may read this, but not decide it.</p>
        )}
      </div>
      <div class="talk">
        <h3>What led to it, in {run}</h3>
        <Talk id={id} call={call} />
      </div>
    </article>
  );
}

function Edit({
  request: { id, tool },
  ...form
}: {
  request: WaitingCall;
  value: unknown;
  onChange: (value: unknown) => void;
}) {
  return (
    <Loaded from={useRead('schema', { id, tool })}>{(schema) => <Fields schema={schema} {...form} />}</Loaded>
  );
}

function Talk({ id, call }: { id: string; call: string }) {
  return (
    <Loaded from={useRead('talk', { id, call })}>
      {(talk) => (
        <SettingContext.Provider value={settingFor(talk.id)}>
          {talk.leftOut > 0 && (
            <p class="aside">The run’s page has {talk.leftOut} more messages and turns.</p>
          )}
          <Story entries={talk.entries} />
        </SettingContext.Provider>
      )}
    </Loaded>
  );
}
