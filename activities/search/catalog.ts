// Finds tools by their names, or by words in their names, descriptions and arguments.
import MiniSearch from 'minisearch';
import { stem } from 'porter2';
import type { SchemaTool } from '../../src/core/transcript/types';

/** Each tool that is found costs its definition in every later request. */
const MOST = { matches: 5, named: 20, queryWords: 40 };
/** A match that scores less than this share of the best is noise. */
const LEAST_SHARE = 0.3;

const FILLER = new Set(
  'a an and any are as at be by can do for from how i in is it me my need of on or that the this to tool tools want with'.split(
    ' ',
  ),
);

/** Scripts that put no spaces between words are matched a character at a time. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}])+/gu;
const HUMP = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

/** "GitHub" and "listIssues" count both whole and in parts. */
const wordsOf = (text: string): string[] =>
  (text.match(WORD) ?? []).flatMap((word) => [...new Set([word, ...word.split(HUMP)])]);

function termOf(word: string): string | undefined {
  const lower = word.toLowerCase();
  return FILLER.has(lower) ? undefined : stem(lower);
}

/** The same however a name is spelt: get_user, getUser or "get user". */
const squeezed = (name: string) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

const withoutServer = (name: string) => name.replace(/^.+?__/, '');

function argumentsOf({ input_schema }: Partial<SchemaTool>): string {
  const properties = (input_schema?.properties ?? {}) as Record<string, { description?: unknown } | null>;
  return Object.entries(properties)
    .flatMap(([name, schema]) => [name, typeof schema?.description === 'string' ? schema.description : ''])
    .join(' ');
}

export class Catalog {
  private readonly names: string[];
  private readonly index = new MiniSearch({
    idField: 'name',
    fields: ['name', 'description', 'arguments'],
    tokenize: wordsOf,
    processTerm: termOf,
    searchOptions: {
      boost: { name: 4, arguments: 0.3 },
      tokenize: (query) => wordsOf(query).slice(0, MOST.queryWords),
      prefix: (term) => term.length >= 4,
      fuzzy: (term) => term.length >= 5 && 1,
    },
  });

  constructor(tools: Map<string, object>) {
    this.names = [...tools.keys()];
    this.index.addAll([...tools].map(([name, tool]) => ({ ...tool, name, arguments: argumentsOf(tool) })));
  }

  /** The best first. A query that is only names gets those tools and no others. */
  find(query: string): string[] {
    const words = query.match(/[^\s,;:"'`]+/g)?.slice(0, MOST.queryWords) ?? [];
    // A plain word such as "search" may be a tool's name by chance.
    const named = words.map((word) => (/[_-]|[a-z][A-Z]/.test(word) ? this.named(word) : []));
    if (named.every((names) => names.length > 0)) return [...new Set(named.flat())].slice(0, MOST.named);

    const hits = this.index.search(query);
    const good = hits.filter(({ score }) => score >= hits[0]!.score * LEAST_SHARE);
    const ranked = [...this.named(query), ...named.flat(), ...good.map(({ id }) => id as string)];
    return [...new Set(ranked)].slice(0, MOST.matches);
  }

  private named(text: string): string[] {
    if (this.names.includes(text)) return [text];
    const wanted = squeezed(text);
    return this.names
      .filter((name) => squeezed(name) === wanted || squeezed(withoutServer(name)) === wanted)
      .slice(0, MOST.matches);
  }
}
