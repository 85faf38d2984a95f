export const computeSum = (values) => values.reduce((total, value) => total + value, 0);

/** Returns NaN for an empty array, as `computeQuantile` and `computeMedian` do. */
export const computeMean = (values) => computeSum(values) / values.length;

export const computeQuantile = (values, fraction) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * fraction)] ?? Number.NaN;

export const computeMedian = (values) => computeQuantile(values, 0.5);

export const findMaxBy = (items, getScore) => items.toSorted((a, b) => getScore(b) - getScore(a))[0];

export function getThreadCpuMs() {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

export async function measureDurationMs(task) {
  const startMs = performance.now();
  await task();
  return performance.now() - startMs;
}

/** Times `task` on each of `inputs`, sequentially. */
export async function measureEachDurationMs(inputs, task) {
  const durationsMs = [];
  for (const input of inputs) durationsMs.push(await measureDurationMs(() => task(input)));
  return durationsMs;
}
