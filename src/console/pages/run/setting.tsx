// A run is drawn by the same views in the console and in a saved page. This is all that differs between them.
import { createContext, type ComponentChildren } from 'preact';
import { useContext } from 'preact/hooks';
import type { Commands } from '../../shapes';

export interface Setting {
  /** Only a saved page has them. */
  commands?: Commands;
  linkTo: (id: string) => ComponentChildren;
  fileAddress?: (sha256: string) => string;
}

export const SettingContext = createContext<Setting>({ linkTo: (id) => id });

export const useSetting = () => useContext(SettingContext);

export const RunLink = ({ id }: { id: string }) => <>{useSetting().linkTo(id)}</>;

export const TurnLink = ({ turn, children }: { turn: number; children?: ComponentChildren }) => (
  <a href={`#turn-${turn}`}>{children ?? `turn ${turn}`}</a>
);

export const Command = ({ line }: { line: string }) => <code class="command">{line}</code>;
