// A display with a chosen refresh rate, which runs as fast as it can and records what the trial draws.
function installDisplay(hz) {
  const display = (window.display = {
    now: -1e7, // far behind the real clock, so that any real key press comes later
    draws: [],
    fetches: [],
    freezeAt: null, // stop once this many frames are drawn
    stallAt: null, // lose 200 ms once this many frames are drawn
    haste: 10, // how much sooner timers fire
    thaw() {
      display.freezeAt = null;
      port2.postMessage(0);
    },
  });
  const { port1, port2 } = new MessageChannel();
  let waiting = [];

  window.requestAnimationFrame = (callback) => {
    if (waiting.push(callback) === 1) port2.postMessage(0);
  };
  port1.onmessage = () => {
    if (!waiting.length || display.draws.length === display.freezeAt) return;
    display.now += 1000 / hz;
    if (display.draws.length === display.stallAt) [display.now, display.stallAt] = [display.now + 200, null];
    const due = waiting;
    waiting = [];
    for (const callback of due) callback(Math.round(display.now)); // as coarse as Firefox's and Safari's clocks
  };

  const drawImage = CanvasRenderingContext2D.prototype.drawImage;
  CanvasRenderingContext2D.prototype.drawImage = function (source, ...rest) {
    drawImage.call(this, source, ...rest);
    if (!this.canvas.closest("#trial")) return;
    const rgba = source.getContext("2d").getImageData(0, 0, 32, 32).data;
    display.draws.push({ at: display.now, rgb: btoa(String.fromCharCode(...rgba.filter((_, i) => i % 4 < 3))) });
  };

  const realTimeout = window.setTimeout;
  window.setTimeout = (callback, ms) => realTimeout(callback, ms / display.haste);

  const realFetch = window.fetch;
  window.fetch = (url, options) => {
    display.fetches.push([url, display.draws.length]);
    return realFetch(url, options);
  };
}
