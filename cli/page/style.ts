import { Markup } from './markup';

export const STYLE = new Markup(`
:root {
  color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; -webkit-text-size-adjust: 100%;
  --page: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d5dae0; --shade: #f4f6f8;
  --link: #0b5cd5; --good: #17753a; --held: #935a00; --bad: #c4262e; --marked: #fff7e0;
}
@media screen and (prefers-color-scheme: dark) { :root {
  --page: #14171c; --ink: #e4e8ed; --faint: #9ba6b2; --rule: #363d47; --shade: #1e232a;
  --link: #74b0ff; --good: #5fcf80; --held: #eab54e; --bad: #ff8a85; --marked: #2d2615;
} }
body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; background: var(--page); color: var(--ink) }
h1 { font-size: 1.5rem; line-height: 1.25; margin: 0 }
h2 { font-size: 1.2rem; line-height: 1.3; margin: 2rem 0 .5rem }
h3 { font-size: 1rem; margin: 0 }
h4, h5 { font-size: .9rem; margin: .4rem 0 .2rem }
p { margin: .4rem 0 }
a { color: var(--link); white-space: nowrap } h3 a { color: inherit; text-decoration: none }
img { display: block; max-width: 100%; max-height: 24rem; margin: .4rem 0 }
small, .aside, .event, summary, footer, figcaption { color: var(--faint); font-size: .875rem; font-weight: normal }
.fact { display: inline-block; max-width: 100% }
footer { margin-top: 2.5rem; padding-top: .6rem; border-top: 1px solid var(--rule) }
.good { --tone: var(--good) } .held { --tone: var(--held) } .bad { --tone: var(--bad) }
h5, small.held, small.bad, .event.bad { color: var(--tone) }

code, .data { font: .8125rem/1.45 ui-monospace, Menlo, Consolas, monospace }
h4 code { font-size: .875rem; font-weight: bold }
.prose, .data { white-space: pre-wrap; unicode-bidi: plaintext; margin: .3rem 0; overflow: hidden }
.data, .command { background: var(--shade); color: var(--ink); border-radius: 4px; padding: .35rem .55rem }
.command { display: block; width: fit-content; max-width: calc(100% - 1.1rem); margin-top: .2rem; white-space: pre-wrap; user-select: all }
details { margin: .3rem 0 } summary { cursor: pointer }
.beginning { display: block; color: var(--ink) } .prose.beginning { font-size: 1rem } [open] > summary .beginning { display: none }
.warning { background: var(--marked); border-radius: 4px; padding: .35rem .55rem; font-size: .875rem }
.tag { border: 1px solid; border-radius: 1rem; padding: 0 .5rem; font-size: .75rem; color: var(--held); white-space: nowrap }

section { border: 1px solid var(--rule); border-radius: 6px; padding: .6rem .8rem; margin: .7rem 0 }
section:target { outline: 2px solid var(--link) }
section header { display: flex; flex-wrap: wrap; gap: 0 1rem; justify-content: space-between; align-items: baseline }
section.person { border-left: 4px solid var(--link) }
section.cited { border-left: 4px solid var(--held) }
.call { border-left: 2px solid var(--rule); padding-left: .7rem; margin: .6rem 0 }
.event { margin: .7rem .8rem; white-space: pre-wrap }
.ending { border-top: 4px solid var(--tone, var(--faint)); margin-top: 1.5rem }
.ending h2 { margin: .2rem 0 .6rem; color: var(--tone) }
dl { margin: 0 } dt { font-weight: 600 } dd { margin: 0 0 .5rem } dd > :first-child { margin-top: 0 }
@media (min-width: 40rem) { .ending dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); column-gap: 1.5rem } }

.totals, figcaption ul { display: flex; flex-wrap: wrap; list-style: none; margin: 0; padding: 0 }
.totals { gap: .5rem 2rem; color: var(--faint); font-size: .875rem }
.totals b { display: block; color: var(--ink); font-size: 1.3rem; line-height: 1.2 }
figure { margin: 1.5rem 0 }
.plot { padding: .5rem 1.1rem 2.9rem 4.4rem }
.plot > svg { display: block; width: 100%; height: 11rem }
svg { overflow: visible; fill: none } svg text { fill: var(--faint); font-size: 13px }
figcaption ul { gap: .1rem 1.2rem; justify-content: center }
figcaption svg { width: 1.2rem; height: .9rem; margin-right: .35rem; vertical-align: -.1rem }
.grid { stroke: var(--rule) }
.spent { stroke: var(--link); stroke-width: 2.5; stroke-linejoin: round; vector-effect: non-scaling-stroke }
.limit { stroke: var(--bad); stroke-width: 1.5; stroke-dasharray: 6 4 }
.compacted { stroke: var(--faint); stroke-dasharray: 2 3 }
.warned { fill: var(--bad) } svg.cited, circle.cited { stroke: var(--held); stroke-width: 2 }

.scrolls { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: .875rem; overflow-wrap: normal }
th, td { padding: .25rem .3rem; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: baseline }
th { white-space: nowrap } td small { font-size: .8125rem }
.figure { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
td code { white-space: nowrap }
tr.cited { background: var(--marked) }
/* On a phone, the column of names gets a line of its own, so that the figures stay in view. */
@media (max-width: 30rem) {
  table, thead, tbody { display: block }
  tr { display: flex; flex-wrap: wrap; border-bottom: 1px solid var(--rule) }
  th, td { flex: 1 1 0; border: 0 }
  th.wide { display: none }
  td.wide { flex-basis: 100%; order: 1; padding-top: 0; overflow-x: auto }
  td.wide:first-child { order: 0; padding: .25rem .3rem 0 }
}

@media screen { section[id] { scroll-margin: 1rem } }
@media print {
  :root { font-size: 13px; print-color-adjust: exact }
  body { max-width: none; margin: 0 }
  figure, tr, .call { break-inside: avoid } h2, h4, h5, section header { break-after: avoid }
}`);
