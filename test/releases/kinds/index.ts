// Every kind of run, as kept for each release. A run's id and its task both name its kind.
//
// A group has its `agents`, the kinds that are `closed` when the recording ends, and those left `open`. A kind has:
//   agent: its agent's name
//   replies: the model's, in order, or functions that make them of the request. After the last, the model answers.
//   pool: the name and the limit of a pool to run in
//   start: replaces the plain submit
//   act: what is done to the run once it has started. For an open kind, it returns when the run is in place.
//   endsWithNext: the next kind starts while this one is open, and ends it
//   unreadable: a release may be unable to export it
import * as basic from './basic';
import * as delicate from './delicate';
import * as lasting from './lasting';
import * as saving from './saving';
import * as talking from './talking';
import * as waiting from './waiting';

// The backoff among the basic kinds is short, so they are recorded last.
export const GROUPS = { delicate, waiting, talking, saving, lasting, basic };
