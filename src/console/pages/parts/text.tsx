// Text from models, tools and users. It stays text, and hides nothing.
import markdownIt from 'markdown-it';
import { options, type ComponentChildren } from 'preact';
import { HIDDEN, oneLine, unhidden } from '../../../core/text';
import { count } from './format';

// eslint-disable-next-line no-control-regex
const COLOUR = /\u001b\[[\d;]*m/g;
/** What would reorder the text around it, or carry words that only a model sees. Joiners stay, since scripts need them. */
const MISLEADING = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;
/** All that cannot be told from nothing, or from a space. */
export const UNSEEN = new RegExp(`((?![\\n\\t])${HIDDEN.source})`, 'u');

const legible = (text: string) =>
  text.replaceAll('\r\n', '\n').replace(COLOUR, '').replace(MISLEADING, unhidden);

const legibleChildren = (children: unknown): unknown =>
  typeof children === 'string'
    ? legible(children)
    : Array.isArray(children)
      ? children.map(legibleChildren)
      : children;

// Every element's text passes through here, so no view can forget.
options.vnode = ({ props }) => {
  if (props.children) props.children = legibleChildren(props.children) as ComponentChildren;
};

/** For what a person approves: each character that they could not see is spelled out and marked. */
export function Exact({ text }: { text: string }) {
  return (
    <bdi class="exact" dir="ltr">
      {text.split(UNSEEN).map((piece, at) => (at % 2 ? <mark>{unhidden(piece)}</mark> : piece))}
    </bdi>
  );
}

// A definition of a link would not be shown at all.
const markdown = markdownIt({ html: false, breaks: true, linkify: true }).disable('reference');
const { escapeHtml } = markdown.utils;
markdown.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/** A link always reads as the address that it leads to. */
function anchor(address: unknown): string {
  const url = escapeHtml(String(address));
  return `<a href="${url}" target="_blank" rel="noopener noreferrer">${url}</a>`;
}

const { rules } = markdown.renderer;
rules.image = (tokens, at) =>
  `[image: ${escapeHtml(tokens[at]!.content)}] (${anchor(tokens[at]!.attrGet('src'))})`;
rules.link_open = (tokens, at) => {
  if (tokens[at]!.info === 'auto') tokens[at + 1]!.content = '';
  return '';
};
rules.link_close = (tokens, at) => {
  while (tokens[at]!.type !== 'link_open') at -= 1;
  const link = anchor(tokens[at]!.attrGet('href'));
  return tokens[at]!.info === 'auto' ? link : ` (${link})`;
};
rules.fence = (tokens, at) => {
  const { info, content } = tokens[at]!;
  return `<pre>${info.trim() && `<small>${escapeHtml(info)}</small>\n`}${escapeHtml(content)}</pre>`;
};
// A model's heading must not pass for one of the page's.
rules.heading_open = () => '<p><strong>';
rules.heading_close = () => '</strong></p>';

/** The second pass is for characters that were written as entities. */
const Markdown = ({ text }: { text: string }) => (
  <div class="markdown" dangerouslySetInnerHTML={{ __html: legible(markdown.render(legible(text))) }} />
);

export function Folded({ title, children }: { title: ComponentChildren; children: ComponentChildren }) {
  return (
    <details>
      <summary>{title}</summary>
      {children}
    </details>
  );
}

const MOST_UNFOLDED = {
  markdown: { length: 6000, lines: 80 },
  prose: { length: 3000, lines: 40 },
  data: { length: 500, lines: 16 },
};
const MOST_MARKDOWN = 200_000;

/** A long one is folded under its beginning. */
export function Passage({ text, kind }: { text: string; kind: keyof typeof MOST_UNFOLDED }) {
  if (text.trim() === '') return null;
  const { length, lines } = MOST_UNFOLDED[kind];
  const plain = kind === 'data' ? 'data' : 'prose';
  const whole =
    kind === 'markdown' && text.length <= MOST_MARKDOWN ? (
      <Markdown text={text} />
    ) : (
      <div class={plain}>{text}</div>
    );
  if (text.length <= length && text.split('\n').length <= lines) return whole;
  const beginning = <span class={`${plain} beginning`}>{oneLine(text, length / 5)}</span>;
  return <Folded title={[`All ${count(text.length)} characters`, beginning]}>{whole}</Folded>;
}
