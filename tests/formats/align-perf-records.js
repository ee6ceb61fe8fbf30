// Rewrites a pipe's perf.data, from standard input, with PERF_RECORD_COMPRESSED2 for each
// PERF_RECORD_COMPRESSED.
'use strict';

const fs = require('node:fs');

const TRACING_DATA = 66, COMPRESSED = 81, COMPRESSED2 = 83, MOST = 1001;
const input = fs.readFileSync(0), parts = [input.subarray(0, 16)];

for (let at = 16, end; at < input.length; at = end) {
  const type = input.readUInt32LE(at);

  end = at + input.readUInt16LE(at + 6) + (type === TRACING_DATA ? input.readUInt32LE(at + 8) : 0);
  if (type !== COMPRESSED) {
    parts.push(input.subarray(at, end));
    continue;
  }
  for (let from = at + 8; from < end; from += MOST) {
    const size = Math.min(MOST, end - from), record = Buffer.alloc(16 + Math.ceil(size / 8) * 8);

    record.writeUInt32LE(COMPRESSED2, 0);
    record.writeUInt16LE(record.length, 6);
    record.writeBigUInt64LE(BigInt(size), 8);
    input.copy(record, 16, from, from + size);
    parts.push(record);
  }
}
process.stdout.write(Buffer.concat(parts));
