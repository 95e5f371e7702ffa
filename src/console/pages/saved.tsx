// What the server takes from the bundle: the browser's script and style, and a run's page as one file.
import { renderToString } from 'preact-render-to-string';
import type { Commands, RunPage } from '../shapes';
import { RunView } from './run/run-view';
import { Command, SettingContext } from './run/setting';

declare const SCRIPT: string, STYLE: string;

export const [script, style] = [SCRIPT, STYLE];

const POLICY =
  "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/** It has no script, and its policy forbids any request. */
export function savedPage(page: RunPage, commands: Commands): string {
  const { id, turns, diagnosis } = page.report;
  const html = renderToString(
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content={POLICY} />
        <title>{id}</title>
        <style dangerouslySetInnerHTML={{ __html: style }} />
      </head>
      <body>
        <main>
          <SettingContext.Provider value={{ commands, linkTo: (other) => <code>{other}</code> }}>
            <RunView page={page} />
          </SettingContext.Provider>
        </main>
        <footer>
          <p>
            This page was written by loopfuse, which runs AI agents within a budget and stops them when they
            loop. A <b>turn</b> is one reply of the model, with the tool calls that it asks for, and its time
            is how long that reply took. <b>Cached</b> input was read from the prompt cache, at a lower price.
            The <b>loop guard</b> watches for calls that bring nothing new. For the page of another run:{' '}
            <Command line="loopfuse show ID --html FILE" />
          </p>
          {turns > 0 && (
            <p>
              A <b>fork</b> asks for a turn again, without paying for the turns before it. Give it the mended
              agent with <code>--agent FILE</code>:{' '}
              <Command line={commands.fork(diagnosis?.turns[0] ?? turns)} />
            </p>
          )}
        </footer>
      </body>
    </html>,
  );
  return `<!doctype html>\n${html}\n`;
}
