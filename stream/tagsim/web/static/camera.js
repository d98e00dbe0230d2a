// Zooming and panning. A point of the scene is on screen at `zoom * point + offset`.

const MAX_ZOOM = 8;
const DRAG_PIXELS = 5;

export class Camera {
  zoom = 1;
  x = 0;
  y = 0;

  constructor(element, onMove) {
    Object.assign(this, { element, onMove });
    // A plain wheel goes on scrolling the page. A trackpad's pinch arrives with the control key.
    const wheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = element.getBoundingClientRect();
      const turn = Math.min(Math.max(event.deltaY, -40), 40);
      this.zoomBy(Math.exp(-turn / 100), event.clientX - left, event.clientY - top);
    };
    element.addEventListener("wheel", wheel, { passive: false });
    this.#panOnDrag();
  }

  get width() {
    return this.element.clientWidth;
  }

  get height() {
    return this.element.clientHeight;
  }

  onScreen({ x, y, r }) {
    return { x: this.zoom * x + this.x, y: this.zoom * y + this.y, r: this.zoom * r };
  }

  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MAX_ZOOM);
    const change = zoom / this.zoom;
    this.zoom = zoom;
    this.#moveTo(x - change * (x - this.x), y - change * (y - this.y));
  }

  /** Bring a disc to the middle, unless it is in view. */
  reveal(disc) {
    const { x, y } = this.onScreen(disc);
    if (x > 0 && x < this.width && y > 0 && y < this.height) return;
    this.#moveTo(this.x + this.width / 2 - x, this.y + this.height / 2 - y);
  }

  #moveTo(x, y) {
    this.x = Math.min(Math.max(x, this.width * (1 - this.zoom)), 0);
    this.y = Math.min(Math.max(y, this.height * (1 - this.zoom)), 0);
    this.onMove();
  }

  #panOnDrag() {
    const { element } = this;
    let grip = null;
    element.addEventListener("dragstart", (event) => event.preventDefault());
    element.addEventListener("pointerdown", ({ clientX, clientY }) => {
      grip = { clientX, clientY, x: this.x, y: this.y, dragged: false };
    });
    element.addEventListener("pointermove", (event) => {
      if (!grip || !event.buttons || this.zoom === 1) return;
      const [dx, dy] = [event.clientX - grip.clientX, event.clientY - grip.clientY];
      grip.dragged ||= Math.hypot(dx, dy) > DRAG_PIXELS;
      if (grip.dragged) this.#moveTo(grip.x + dx, grip.y + dy);
    });
    // Letting go after a drag must not select. A click from the keyboard has a `detail` of 0.
    const swallow = (event) => grip?.dragged && event.detail && event.preventDefault();
    element.addEventListener("click", swallow, { capture: true });
  }
}
