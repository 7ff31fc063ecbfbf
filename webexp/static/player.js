// Drawing a video's exact pixels, each as a square block of whole device pixels.
import { settings } from "./settings.js";
import { play } from "./timing.js";

const SIDE = 32;
const CSS_PIXELS = 256;

export function decode(bytes) {
  const frames = [];
  for (let from = 0; from < bytes.length; ) {
    const image = new ImageData(SIDE, SIDE);
    for (let to = 0; to < image.data.length; to += 4) {
      image.data[to] = bytes[from++];
      image.data[to + 1] = bytes[from++];
      image.data[to + 2] = bytes[from++];
      image.data[to + 3] = 255;
    }
    frames.push(image);
  }
  return frames;
}

// A short name for a video's pixels (FNV-1a).
export function fingerprint(bytes) {
  let hash = 0x811c9dc5;
  for (const byte of bytes) hash = Math.imul(hash ^ byte, 0x01000193);
  return hash;
}

export class Player {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d", { alpha: false });
    const source = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
    this.source = source.getContext("2d");
  }

  // The side in CSS pixels. Zooming, or moving to another screen, changes the ratio at any time.
  fit() {
    if (this.ratio !== devicePixelRatio) {
      this.ratio = devicePixelRatio;
      this.canvas.width = this.canvas.height = SIDE * Math.max(1, Math.round((CSS_PIXELS * this.ratio) / SIDE));
      this.canvas.style.width = this.canvas.style.height = `${this.canvas.width / this.ratio}px`;
      this.context.imageSmoothingEnabled = false;
    }
    this.align();
    return this.canvas.width / this.ratio;
  }

  // Centring can put the canvas between two device pixels, which would blur the blocks' edges.
  align() {
    const step = [1, 2, 4].find((css) => Number.isInteger(css * this.ratio)) ?? 1 / this.ratio;
    const box = this.canvas.getBoundingClientRect();
    for (const side of ["left", "top"]) {
      const natural = box[side] - (parseFloat(this.canvas.style[side]) || 0);
      const shift = Math.round(natural / step + 0.01) * step - natural;
      if (Math.abs(natural + shift - box[side]) > 0.02) this.canvas.style[side] = `${shift}px`;
    }
  }

  draw(image) {
    this.fit();
    this.source.putImageData(image, 0, 0);
    this.context.drawImage(this.source.canvas, 0, 0, this.canvas.width, this.canvas.height);
  }

  clear() {
    this.fit();
    this.context.fillRect(0, 0, this.canvas.width, this.canvas.height);
  }

  // Draws each path of (row, column) over a frame, with a ring where it ends.
  drawPaths(image, paths) {
    this.draw(image);
    const { context } = this;
    const block = this.canvas.width / SIDE;
    Object.assign(context, { strokeStyle: "#fff", lineWidth: block / 4, lineJoin: "round" });
    for (const path of paths) {
      context.beginPath();
      for (const [row, column] of path) context.lineTo(column * block, row * block);
      context.stroke();
      const [row, column] = path.at(-1).map((place) => (Math.floor(place) + 0.5) * block);
      context.beginPath();
      context.arc(column, row, 1.1 * block, 0, 2 * Math.PI);
      context.stroke();
    }
  }

  // `onMove` is called once the dots have begun to move.
  play(frames, period, signal, onMove = null) {
    const draw = (index) => {
      this.draw(frames[index]);
      if (index === 0) return;
      onMove?.();
      onMove = null;
    };
    return play({
      frames: frames.length,
      frameMs: 1000 / settings.frame_rate,
      holdMs: settings.first_frame_ms,
      draw,
      period,
      signal,
    });
  }
}
