// The small pieces that every screen is made of.
import type { ComponentChildren } from 'preact';
import type { Labels } from '../../../core/run/labels';
import type { Report, Status } from '../../../core/run/report';
import { capital, fromNow, utc, words } from './format';

export const TONES: Record<Status, string> = {
  answered: 'good',
  running: 'busy',
  waiting: 'busy',
  stopped: 'held',
  failed: 'bad',
  cancelled: 'quiet',
};

export const Badge = ({ status, reason }: Pick<Report, 'status' | 'reason'>) => (
  <span class={`badge ${TONES[status]}`}>
    {capital(status)}
    {reason && `: ${words(reason)}`}
  </span>
);

export const Tag = ({ children }: { children: ComponentChildren }) => <span class="tag">{children}</span>;

export const LabelTags = ({ labels = {} }: { labels?: Labels }) => (
  <>
    {Object.entries(labels).map(([name, value]) => (
      <Tag>
        {name}: <bdi>{value}</bdi>
      </Tag>
    ))}
  </>
);

export const When = ({ time }: { time: string | number }) => (
  <time dateTime={new Date(time).toISOString()} title={utc(time)}>
    {fromNow(time)}
  </time>
);

/** Short facts in a row, which wraps between them. */
export const Facts = ({ of }: { of: ComponentChildren[] }) => (
  <span class="facts">
    {of.filter(Boolean).map((fact) => (
      <span>{fact}</span>
    ))}
  </span>
);

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card">
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export function Figure(props: { label: string; value: string; note?: ComponentChildren; tone?: string }) {
  return (
    <li class={`figure-card ${props.tone ?? ''}`}>
      <span>{props.label}</span>
      <b>{props.value}</b>
      <small>{props.note}</small>
    </li>
  );
}

/** `held` follows `used`, in a lighter shade. The figures stand beside it as text. */
export const Meter = ({ used, held = 0, of }: { used: number; held?: number; of: number }) => (
  <span class="meter" aria-hidden="true">
    <span style={{ width: `${Math.min(100, (100 * used) / (of || 1))}%` }} />
    <span class="lent" style={{ width: `${Math.min(100, (100 * held) / (of || 1))}%` }} />
  </span>
);

/** Each column's heading, with its kind. A phone leaves out the `extra` ones. */
type Columns = Record<string, 'plain' | 'wide' | 'figure' | 'extra'>;

export function Table({
  columns,
  rows,
}: {
  columns: Columns;
  rows: { cells: ComponentChildren[]; mark?: string }[];
}) {
  const kinds = Object.values(columns);
  return (
    <table>
      <thead>
        <tr>
          {Object.keys(columns).map((heading, at) => (
            <th class={kinds[at]}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ cells, mark }) => (
          <tr class={mark}>
            {cells.map((cell, at) => (
              <td class={kinds[at]}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export const Empty = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <div class="card empty">
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);
