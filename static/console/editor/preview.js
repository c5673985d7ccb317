// The draft as a display would show it: the wall's own page, scaled down in a frame.

import { shapeOf } from '../../layout/proportions.js';
import { t } from '../../shared/words.js';
import { root, route } from '../api.js';
import { h } from '../ui.js';
import { SIZES } from './placement.js';

/** @import { Draft } from '../draft.js' */
/** @import { Form } from './placement.js' */

const RECONNECT_MS = 2000;
/** The shorter side of the frame for a canvas, in px. */
const SHORT_SIDE = 1080;

export class Preview {
  /** @param {Draft} draft */
  constructor(draft) {
    this.draft = draft;
    /** @type {Form | undefined} the one that a person has picked */
    this.chosenForm = undefined;
    this.scale = 1;
    this.frame = h('iframe', { title: t('editor.preview'), tabindex: -1, 'aria-hidden': 'true' });
    this.failure = h('p', { class: 'trouble', role: 'alert', hidden: true });
    this.viewport = h('div', 'viewport', this.frame, this.failure);
    this.element = h('div', 'preview', this.viewport);
    this.shown = '';
    new ResizeObserver(() => this.draw()).observe(this.element);
    // A server that has restarted needs the draft again.
    const timer = setInterval(
      () =>
        this.element.isConnected
          ? this.find('[data-connection=offline] .grid') && draft.validate()
          : clearInterval(timer),
      RECONNECT_MS,
    );
  }

  /**
   * The form that the screen's canvas shows, if it has one. A wide wall shows the landscape form until there is a wide
   * one.
   */
  get canvasForm() {
    const { canvas } = this.draft.validation;
    const shape = canvas ? shapeOf(canvas) : undefined;
    const hasWide = Boolean(this.draft.get(['screens', this.draft.screen, 'wide']));
    return shape === 'landscape' || (shape === 'wide' && !hasWide) ? 'areas' : shape;
  }

  /** @returns {Form} */
  get form() {
    return this.chosenForm ?? this.canvasForm ?? 'areas';
  }

  /** The frame's width and height in px. A canvas is shown as the wall will show it, and not as it is sent. */
  size() {
    const { canvas } = this.draft.validation;
    if (!canvas || this.form !== this.canvasForm) return SIZES[this.form];
    const factor = SHORT_SIDE / Math.min(canvas.width, canvas.height);
    return [Math.round(canvas.width * factor), Math.round(canvas.height * factor)];
  }

  draw() {
    const {
      draft: {
        id,
        screen,
        validation: { previewedScreen, failure },
      },
      frame,
      viewport,
      element,
    } = this;
    const [width, height] = this.size();
    this.scale = Math.min(element.clientWidth / width, element.clientHeight / height);
    Object.assign(viewport.style, { width: `${width * this.scale}px`, height: `${height * this.scale}px` });
    Object.assign(frame.style, { width: `${width}px`, height: `${height}px`, transform: `scale(${this.scale})` });
    frame.style.visibility = previewedScreen === (screen || 'default') ? '' : 'hidden';
    this.failure.hidden = !failure;
    this.failure.textContent = failure ? t('editor.no_preview', { reason: failure }) : '';
    const hasLostItsPage =
      frame.contentDocument?.readyState === 'complete' &&
      frame.contentDocument.URL !== 'about:blank' &&
      !this.find('.grid');
    if (!previewedScreen || failure || !frame.contentWindow) return;
    // A wall with no language of its own takes each display's, which is most likely the editor's.
    const language = this.draft.get(['language']) ? '' : `&lang=${document.documentElement.lang}`;
    const address = root + route`console/drafts/${id}/s/${previewedScreen}?kiosk&canvas=off` + language;
    if (address === this.shown && !hasLostItsPage) return;
    this.shown = address;
    // Setting `src` would add to the browser's history.
    frame.contentWindow.location.replace(address);
  }

  /** @param {string} selector */
  find(selector) {
    return this.frame.contentDocument?.querySelector(selector) ?? undefined;
  }

  /** The box that the panels fill in the scaled preview, with half a gap around them, in px. */
  field() {
    const grid = this.find('.grid');
    const [width, height] = this.size();
    const box = grid?.getBoundingClientRect() ?? { left: 28, top: 100, width: width - 56, height: height - 128 };
    const gap = (grid && parseFloat(getComputedStyle(grid).columnGap)) || 16;
    const left = box.left - gap / 2;
    const top = box.top - gap / 2;
    return {
      left: left * this.scale,
      top: top * this.scale,
      width: (box.width + gap) * this.scale,
      height: (box.height + gap) * this.scale,
    };
  }
}
