import { printableJson } from '../printable.ts';
import type { Board } from './board.ts';
import { signOfLife } from './plain-view.ts';
import type { Sink } from './sink.ts';
import type { View } from './view.ts';

/** One event a line. The sign of life goes to `aside` and never rests, as the events may be going to a file. */
export function jsonView(board: Board, sink: Sink, aside: Sink): View {
  const pulse = signOfLife(board, aside);
  return {
    show: (event) => sink.write(`${printableJson(event)}\n`),
    close: () => clearInterval(pulse),
  };
}
