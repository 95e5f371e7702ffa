// All that happened in a run, in order.
import { formatUsd } from '../../../core/budget/money';
import { megabytes } from '../../../core/files/attachments';
import { spendText } from '../../../core/run/display';
import { plural } from '../../../core/text';
import type { Call, Entry, Part, RunPage, Turn } from '../../shapes';
import { Facts, Tag } from '../parts/basics';
import { count, duration, percent } from '../parts/format';
import { Folded, Passage } from '../parts/text';
import { Changes } from './changes';
import { Command, RunLink, TurnLink, useSetting } from './setting';

/** Without `page`, it is an excerpt: it has no figures, and its turns cannot be linked to. */
export function Story({ entries, page }: { entries: Entry[]; page?: RunPage }) {
  const firstModel = entries.find((entry) => entry.kind === 'turn')?.model;
  return (
    <>
      {entries.map((entry) => {
        switch (entry.kind) {
          case 'event':
            return <p class={`event ${entry.tone ?? ''}`}>{entry.text}</p>;
          case 'message':
            return (
              <section class="person">
                <h3>
                  {page?.parent ? 'Message to the subagent' : page ? 'Message from a person' : 'Message'}
                </h3>
                <Parts parts={entry.parts} kind="prose" />
              </section>
            );
          case 'turn':
            return <TurnView turn={entry} page={page} namesModel={entry.model !== firstModel} />;
        }
      })}
    </>
  );
}

function TurnView({ turn: reply, page, namesModel }: { turn: Turn; page?: RunPage; namesModel: boolean }) {
  const { turn, purpose, bill, cited, discarded } = reply;
  const { commands } = useSetting();
  const isSummary = purpose === 'summary';
  const said = <Parts parts={reply.parts} kind="markdown" />;
  const figures = [
    <b>{bill ? formatUsd(bill.usd) : 'cost unknown'}</b>,
    duration(reply.elapsedMs),
    bill &&
      `${count(bill.input)} tokens in (${percent(bill.cached, bill.input)} cached), ${count(bill.output)} out`,
    namesModel && reply.model,
  ];
  return (
    <section id={page && !isSummary ? `turn-${turn}` : undefined} class={cited ? 'turn cited' : 'turn'}>
      <header>
        <h3>
          {isSummary ? 'Compaction' : page ? <TurnLink turn={turn}>Turn {turn}</TurnLink> : 'Agent'}
          {purpose === 'wrap-up' && <Tag>last answer before the stop</Tag>}
          {cited && <Tag>cited</Tag>}
          {discarded && <Tag>{discarded}</Tag>}
        </h3>
        {page && <Facts of={figures} />}
      </header>
      {isSummary ? (
        <Folded title="The model summarised its work so far, to go on from the summary alone">{said}</Folded>
      ) : (
        said
      )}
      {reply.calls.map((call) =>
        discarded ? (
          <p class="aside">
            Its call of <code>{call.tool}</code> was not run.
          </p>
        ) : (
          <CallView call={call} page={page} />
        ),
      )}
      {reply.changes && <Changes changes={reply.changes} />}
      {page?.forks
        .filter(({ forkOf }) => !isSummary && forkOf?.turn === turn)
        .map(({ id }) => (
          <p class="aside">
            The fork <RunLink id={id} /> asked for this turn again.
          </p>
        ))}
      {cited && commands && (
        <p class="aside">
          To try again from here: <Command line={commands.fork(turn)} />
        </p>
      )}
    </section>
  );
}

function Input({ input }: { input: unknown }) {
  const line = JSON.stringify(input) ?? '';
  return line === '{}' ? null : (
    <Passage text={line.length > 60 ? JSON.stringify(input, null, 2) : line} kind="data" />
  );
}

function CallView({ call, page }: { call: Call; page?: RunPage }) {
  const { result } = call;
  const child = page?.subagents.find(({ id }) => id === call.subagent);
  return (
    <div class="call">
      <h4>
        {call.subagent ? 'Task for the subagent' : 'Call of'} <code>{call.tool}</code>
      </h4>
      <Input input={call.input} />
      {call.remarks.map((remark) => (
        <p class="aside">{remark}</p>
      ))}
      {call.ranWith !== undefined && [
        <p class="aside">It ran with these arguments:</p>,
        <Input input={call.ranWith} />,
      ]}
      {child && (
        <p class="aside">
          It ran as <RunLink id={child.id} />: {child.status}, {plural(child.turns, 'turn')},{' '}
          {spendText(child.spend)}.
        </p>
      )}
      {result ? <Result result={result} links={Boolean(page)} /> : <h5 class="held">{call.whyNoResult}</h5>}
    </div>
  );
}

function Result({ result, links }: { result: NonNullable<Call['result']>; links: boolean }) {
  const { label, tone, text, elapsedMs, sameAs, stack, advice } = result;
  const details = [
    elapsedMs !== undefined && duration(elapsedMs),
    links && sameAs && ['same result as ', <TurnLink turn={sameAs} />],
  ];
  return (
    <>
      <h5 class={tone}>
        {label} <Facts of={details} />
      </h5>
      <Passage text={text} kind={tone === 'held' ? 'prose' : 'data'} />
      <Parts parts={result.files} kind="prose" />
      {stack && (
        <Folded title="Where it was thrown">
          <div class="data">{stack}</div>
        </Folded>
      )}
      {advice && <p class="aside">loopfuse told the model: {advice}</p>}
      {result.notes.map((note) => (
        <p class="notice held">loopfuse added: {note}</p>
      ))}
    </>
  );
}

function Parts({ parts, kind }: { parts: Part[]; kind: 'prose' | 'markdown' }) {
  return (
    <>
      {parts.map((part) => {
        if (part.kind === 'text') return <Passage text={part.text} kind={kind} />;
        if (part.kind === 'file') return <File file={part} />;
        return (
          <Folded title={part.title}>
            <div class="data">{part.text}</div>
          </Folded>
        );
      })}
    </>
  );
}

function File({
  file: { name, isImage, mediaType, bytes, sha256, data, url },
}: {
  file: Part & { kind: 'file' };
}) {
  const { fileAddress } = useSetting();
  const address = data ? `data:${mediaType};base64,${data}` : sha256 && fileAddress?.(sha256);
  if (address && isImage) return <img alt={`Attached: ${name}`} src={address} loading="lazy" />;
  const about = [name, bytes !== undefined && megabytes(bytes), url].filter(Boolean).join(', ');
  if (!address) return <p class="aside">Attached, and not in this page: {about}</p>;
  return (
    <a class="button" href={address} download={/\.pdf$/i.test(name) ? name : `${name}.pdf`}>
      {about}
    </a>
  );
}
