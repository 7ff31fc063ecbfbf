// Playing frames against the display's refreshes. All times are milliseconds on the page's clock.

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The time of the next refresh, or null as soon as `signal` aborts: a hidden tab has no refreshes.
function nextRefresh(signal) {
  if (signal?.aborted) return Promise.resolve(null);
  return new Promise((resolve) => {
    const stop = () => resolve(null);
    signal?.addEventListener("abort", stop, { once: true });
    requestAnimationFrame((now) => {
      signal?.removeEventListener("abort", stop);
      resolve(now);
    });
  });
}

// Watches for `ms`, and returns the usual time between two refreshes.
export async function measurePeriod(ms) {
  const first = await nextRefresh();
  const gaps = [];
  for (let last = first; gaps.length < 3 || last - first < ms; ) {
    const now = await nextRefresh();
    if (now > last) gaps.push(now - last);
    last = now;
  }
  // Browsers round their clocks, so average the gaps; but leave out those in which a refresh was missed.
  const median = gaps.sort((a, b) => a - b)[(gaps.length - 1) >> 1];
  const usual = gaps.filter((gap) => Math.abs(gap - median) < median / 2);
  return usual.reduce((sum, gap) => sum + gap) / usual.length;
}

// Holds frame 0 for `holdMs`, then draws each frame at the refresh nearest to its time, so errors never add up.
// A stall drops frames instead of slowing the dots. `ended` is null if `signal` cut the video short.
export async function play({ frames, frameMs, holdMs, period, draw, signal }) {
  let now = await nextRefresh(signal);
  if (now === null) return { moved: false, ended: null };
  draw(0);
  const release = now + holdMs;
  while (now !== null && now + period / 2 < release) now = await nextRefresh(signal);

  const start = now;
  let current = 0;
  let drawn = 1;
  while (now !== null) {
    const due = Math.floor((now - start + period / 2) / frameMs);
    if (due >= frames) {
      if (current < frames - 1) draw(frames - 1);
      return { moved: true, ended: now, duration: now - start, dropped: frames - drawn };
    }
    if (due > current) {
      draw((current = due));
      drawn += 1;
    }
    now = await nextRefresh(signal);
  }
  return { moved: current > 0, ended: null };
}
