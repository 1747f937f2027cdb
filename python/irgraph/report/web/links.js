// The end of the page's URL: #FILE:LINE:COLUMN, with a fourth part for a macro's later loops.

function anchorOf(loop) {
  return `#${encodeURI(placeOf(loop))}:${loop.column}${loop.ordinal ? `:${loop.ordinal}` : ""}`;
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // typed with a bare %
  }
}

// The loop that a link names, or else a complaint, with the line if the page has it and the loops
// that may have been meant. A link may leave out the column, and a file's folders.
function resolveLink(hash) {
  const exact = index.loops.find((loop) => anchorOf(loop) === hash);
  if (exact) return { loop: exact };
  const [, name, digits, column] = decoded(hash.slice(1)).match(/^(.*?)(?::(\d+))?(?::(\d+))?$/s);
  const files = index.files.includes(name)
    ? [index.files.indexOf(name)]
    : [...index.files.keys()].filter((file) => index.files[file].endsWith(`/${name}`));
  if (!files.length) return { complaint: `This report has no file ${name}.`, meant: [] };
  const line = Number(digits ?? 1);
  const loops = files.flatMap(loopsOfFile);
  const starting = loops.filter((loop) => loop.line === line);
  if (files.length > 1)
    return { complaint: `This report has ${files.length} files named ${name}.`, meant: starting };
  if (starting.length)
    return { loop: starting.find((loop) => loop.column === Number(column)) ?? starting[0] };
  const meant = new Set([
    ...loops.filter((loop) => loop.line < line && line <= loop.last),
    loops.findLast((loop) => loop.line < line),
    loops.find((loop) => loop.line > line),
  ]);
  const [file] = files;
  return {
    complaint: `No loop starts at ${name}:${line}.`,
    place: { file, line: Math.min(line, fileData(file).lines.length) },
    meant: [...meant].filter(Boolean).sort(byPlace),
  };
}
