// Folds of lists.

/** @template T @param {T[]} items @param {(item: T) => number} value */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/** 0 if there are none. @template T @param {T[]} items @param {(item: T) => number} value */
export const highest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
