import { open, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { explainScriptExit } from '@kubestep/job-spec';

export type Program = { script: string } | { argv: string[] };

const mostFiles = 20;

/** Mistakes that the shell reports misleadingly, such as "not found" for a file that is there. */
export async function likelyCauses(program: Program, cwd: string, code: number | null): Promise<string[]> {
  const unstartable = code === 126 || code === 127;
  const causes: string[] = [];
  if ('argv' in program && code === 127 && /^[^\s/]+\s/.test(program.argv[0] ?? '')) {
    causes.push('The first item of "command" is the program alone. Make each argument an item, or use "script".');
  }
  if ('script' in program) causes.push(...explainScriptExit(code ?? undefined));
  const words = 'argv' in program ? program.argv : program.script.split(/[\s"';&|()]+/);
  const files = new Set(words.filter((word) => word.endsWith('.sh') || (unstartable && word.includes('/'))));
  for (const file of [...files].slice(0, mostFiles)) {
    const line = await firstLine(resolve(cwd, file)).catch(() => '');
    if (line.endsWith('\r') && (file.endsWith('.sh') || line.startsWith('#!'))) {
      causes.push(`${basename(file)} has Windows line ends (CRLF), which break a script. Save it with LF.`);
    }
  }
  return causes;
}

async function firstLine(path: string): Promise<string> {
  // Opening a named pipe would wait for a writer.
  if (!(await stat(path)).isFile()) return '';
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(1024));
    return buffer.toString('utf8', 0, bytesRead).split('\n', 1)[0] ?? '';
  } finally {
    await file.close();
  }
}
