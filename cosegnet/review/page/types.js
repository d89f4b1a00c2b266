/** @file The server's answers, as answers.py and edits.py have them, and the page's own records. */

/** @typedef {"color" | "thermal"} View */
/** @typedef {"new" | "edited" | "checked"} FrameState */
/** @typedef {[number, number]} Point */
/** @typedef {[number, number, number, number]} Span Two points: a box's corners, or a line's ends. */
/** @typedef {[number, number, boolean]} Click The last says whether it is on the person. */
/** @typedef {{name: string, recording: string, tracked: boolean, seconds: number | null}} Entry */

/**
 * @typedef {object} Sighting
 * @property {[number, number, number, number]} box Left, top, width and height.
 * @property {string} path
 */

/**
 * @typedef {object} Run
 * @property {string} title
 * @property {View[]} views
 * @property {Entry[]} frames
 * @property {number[]} order
 * @property {string} exportCommand
 * @property {string} exportFolder
 * @property {string | null} retrainCommand
 */

/**
 * @typedef {object} Person
 * @property {number} id
 * @property {string} hue
 * @property {number} score
 * @property {boolean} checked
 * @property {Partial<Record<View, Sighting>>} views
 */

/**
 * @typedef {object} Frame
 * @property {number} index
 * @property {string} revision
 * @property {FrameState} state
 * @property {boolean} canUndo
 * @property {Record<View, Point>} sizes Of the cameras that there are.
 * @property {[Point, Point, Point]} rig
 * @property {Person[]} people
 */

/**
 * @typedef {{kind: "outline", view: View, id: number | null, clicks: Click[], box: Span | null}
 *   | {kind: "brush" | "erase", view: View, id: number | null, stroke: Point[], radius: number}
 *   | {kind: "mirror", view: View, id: number}
 *   | {kind: "remove", id: number, view: View | null, is_carried?: boolean}
 *   | {kind: "merge", id: number, into: number, is_carried?: boolean}
 *   | {kind: "split", view: View, id: number, line: Span}
 *   | {kind: "follow", id: number, source: number}
 *   | {kind: "accept" | "undo", revision: string}} Edit
 */

/** @typedef {{changed: boolean, person: number | null, frame: Frame}} Answer */
/** @typedef {{running: boolean, done: number, error: string | null, skipped: number}} ExportJob */

/** @typedef {"outline" | "brush" | "erase" | "split" | "merge" | "pan"} Tool */
/** @typedef {Partial<Record<View, ImageBitmap>>} Pictures */

/**
 * @typedef {object} Selection Queued edits share it, and so learn the id of somebody new.
 * @property {number | null} id Null until the server has named them.
 * @property {Partial<Record<View, {clicks: Click[], box: Span | null}>>} prompts
 */

/**
 * @typedef {object} Sketch What the user draws, shown until the server has answered.
 * @property {"click" | "box" | "line" | "brush" | "erase"} kind
 * @property {number} index
 * @property {View} view
 * @property {Point[]} points
 * @property {number} radius
 */

/**
 * @typedef {{index: number} & ({kind: "follow", ids: number[]}
 *   | Extract<Edit, {kind: "remove" | "merge"}>)} Fix What can be carried along a track.
 */

export {};
