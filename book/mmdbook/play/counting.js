// Counting against matching, as the share of class 1 moves.

const SHARES = steps(0, 1, 51);
const SIGMA = 1;

/** The rows at this separation, and the estimates of both methods at every share. */
function sweep(data, separation) {
  const apart = ([zeros, ones]) =>
    [zeros.map((x) => x - separation / 2), ones.map((x) => x + separation / 2)];
  const [zeros, ones] = apart(data.labelled);
  const pools = apart(data.unlabelled);
  const mix = (values, share) => {
    const count = Math.round(share * values[0].length);
    return [values[0].slice(count), values[1].slice(0, count)];
  };
  const meanOf = (f) => {
    const values = pools.map((pool) => pool.map(f));
    return SHARES.map((share) => mean(mix(values, share).flat()));
  };

  const threshold = (mean(zeros) + mean(ones)) / 2;
  const counted = meanOf((x) => Number(x > threshold));

  // With two classes, equation (4) asks where the mean of one function lies between its class means.
  const f = (x) => embedding(ones, x, SIGMA) - embedding(zeros, x, SIGMA);
  const [low, high] = [mean(zeros.map(f)), mean(ones.map(f))];
  const matched = meanOf(f).map((here) => clip((here - low) / (high - low), 0, 1));
  return { threshold, counted, matched, rowsAt: (share) => mix(pools, share) };
}

const sweeps = {};
const figure = {
  layout: (data) =>
    row(
      slider("share", "True share of class 1", SHARES, 0.9, percent),
      slider("separation", "Distance between the classes", steps(0.5, 5, 19), 1.5, (d) => d.toFixed(2)),
    )
    + row(
      panel("rows", {
        title: "The unlabelled rows",
        alt: "A histogram of the rows by their hidden class, cut by the classifier's threshold.",
        height: 250,
        legend: keys(["class 0", "blue", "area"], ["class 1", "orange", "area"]),
      }),
      panel("estimates", {
        title: "The estimates",
        alt: "Estimated against true share. Matching follows the diagonal, and counting is flatter.",
        height: 250,
        legend: keys(["counting", "red"], ["matching", "green"], ["the truth", "ink", "dashed"]),
        drags: "share",
      }),
    )
    + SENTENCE
    + note(`Two normal classes of unit variance, with ${data.labelled[0].length} labelled rows each
      and ${data.unlabelled[0].length} unlabelled rows. The classifier picks the nearer class mean.
      Matching uses a Gaussian kernel of width ${SIGMA}.`),

  compute(data, { share, separation }) {
    const all = (sweeps[separation] ??= sweep(data, separation));
    const at = SHARES.indexOf(share);
    const rows = all.rowsAt(share);
    return {
      rows,
      threshold: all.threshold,
      curves: { counted: all.counted, matched: all.matched },
      counted: all.counted[at],
      matched: all.matched[at],
      falseAlarms: rows[0].filter((x) => x > all.threshold).length,
      misses: rows[1].filter((x) => x <= all.threshold).length,
    };
  },

  draw({ rows, estimates }, numbers, { share }) {
    const [bin, edge, top] = [0.4, 6, 0.25 * numbers.rows.flat().length];
    rows.axes(
      { from: -edge, to: edge, ticks: [-4, -2, 0, 2, 4], label: "the feature" },
      { from: 0, to: top, ticks: [0, 25, 50, 75], label: "rows" },
    );
    rows.box([numbers.threshold, 0], [edge, top], "grey", 0.13);
    for (const left of range(30).map((i) => numbers.threshold + (i - 15) * bin)) {
      const inBin = (x) => left < x && x <= left + bin;
      const [zeros, ones] = numbers.rows.map((xs) => xs.filter(inBin).length);
      const [from, to] = [left + 0.03, left + bin - 0.03];
      rows.box([from, 0], [to, zeros], "blue", 0.8).box([from, zeros], [to, zeros + ones], "orange", 0.8);
    }
    rows.upright(numbers.threshold, "ink");
    rows.label([numbers.threshold, top], "predicted 0", { anchor: "end", right: -6, down: 14 });
    rows.label([numbers.threshold, top], "predicted 1", { right: 6, down: 14 });

    const unit = { from: 0, to: 1, ticks: [0, 0.25, 0.5, 0.75, 1], format: percent };
    estimates.axes({ ...unit, label: "true share (drag here)" }, { ...unit, label: "estimated share" });
    estimates.line([[0, 0], [1, 1]], "ink", { width: 1, dashed: true }).upright(share);
    for (const [method, colour] of [["counted", "red"], ["matched", "green"]]) {
      estimates.line(SHARES.map((s, i) => [s, numbers.curves[method][i]]), colour);
      estimates.dots([[share, numbers[method]]], colour);
    }
    return `The true share is <b>${percent(share)}</b>. Counting says <b>${percent(numbers.counted)}</b>:
      it misses ${numbers.misses} of class 1, and wrongly takes ${numbers.falseAlarms} of class 0.
      Matching says <b>${percent(numbers.matched)}</b>.`;
  },
};
