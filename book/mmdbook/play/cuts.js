// The cutting-plane method on two kernels, one cut at a time.

const dot = (a, b) => sum(a.map((value, j) => value * b[j]));

/** The part of a convex polygon where slope · w <= limit. */
function cutPolygon(corners, { slope, limit }) {
  return corners.flatMap((here, i) => {
    const next = corners[(i + 1) % corners.length];
    const [a, b] = [dot(slope, here) - limit, dot(slope, next) - limit];
    const crossing = here.map((value, j) => value + ((next[j] - value) * a) / (a - b));
    return [...(a <= 0 ? [here] : []), ...(a * b < 0 ? [crossing] : [])];
  });
}

/** The weights that cost at most `level`, if these cuts were the only constraints. */
function candidates(data, cuts, level) {
  // The cost is the largest of some planes: the slack pays for one of the cuts, or for none.
  const planes = cuts.map((cut) => ({
    slope: data.costs.map((cost, j) => cost - data.C * cut.margins[j]),
    limit: level - data.C * cut.loss,
  }));
  const far = 100;
  const everything = [[0, 0], [far, 0], [far, far], [0, far]];
  return [{ slope: data.costs, limit: level }, ...planes].reduce(cutPolygon, everything);
}

const THETAS = steps(0, 1, 101);
const figure = {
  layout: (data) =>
    row(slider("count", "Cuts so far", range(data.rounds.length), 0), stepper("count", "Undo", "Add the cut"))
    + row(
      panel("plane", {
        title: "The solver picks weights",
        alt: "The plane of the two weights. The region that may hold the optimum shrinks with each cut.",
        height: 260,
        legend: keys(["may hold the optimum", "blue", "area"], ["just ruled out", "grey", "area"]),
      }),
      panel("oracle", {
        title: "The oracle finds the most violated constraint",
        alt: "Error and margin against the candidate share. The next cut is where the margin is most short.",
        height: 260,
        legend: keys(["error", "orange"], ["margin + slack", "green"], ["next cut", "red"]),
      }),
    )
    + SENTENCE
    + note(`A cut says that the margin plus the slack must reach the error at one candidate
      share. Weights may still be the optimum if the cuts so far let them cost no more than
      the best weights tried. Rings are earlier weights on the first plot, and cuts on the second.`),

  compute(data, { count }) {
    const stateAt = (k) => {
      const cuts = data.rounds.slice(0, k).map((round) => round.worst);
      const upper = Math.min(...data.rounds.slice(0, k + 1).map((round) => round.cost));
      return { cuts, upper, region: candidates(data, cuts, upper + 1e-9) };
    };
    const { weights, slack, worst, lower, cost } = data.rounds[count];
    const [G, r, truth] = [dot(data.G, weights), dot(data.r, weights), data.truth];
    const margin = (theta) => G * (theta ** 2 - truth ** 2) - 2 * r * (theta - truth);
    const covered = (theta) => margin(theta) + slack;
    return {
      ...stateAt(count),
      before: count ? stateAt(count - 1).region : [],
      weights, worst, lower, cost, truth,
      covered: THETAS.map(covered),
      shortfall: worst.loss - covered(worst.theta),
    };
  },

  draw({ plane, oracle }, numbers, { count }, data) {
    const { worst, truth } = numbers;
    const isLast = count === data.rounds.length - 1;
    plane.axes(
      { from: 0, to: 4, ticks: [0, 1, 2, 3, 4], label: "weight of kernel 1" },
      { from: 0, to: 8, ticks: [0, 2, 4, 6, 8], label: "weight of kernel 2" },
    );
    if (numbers.before.length) plane.area(numbers.before, "grey", 0.25);
    if (numbers.region.length) {
      plane.area(numbers.region, "blue", 0.35);
      plane.line([...numbers.region, numbers.region[0]], "blue", { width: 1.5 });
    }
    const tried = data.rounds.slice(0, count + 1).map((round) => round.weights);
    plane.line(tried, "ink", { width: 1, dashed: true, opacity: 0.6 });
    plane.dots(tried.slice(0, -1), "grey", { radius: 3.5, hollow: true }).dots([numbers.weights], "ink");

    oracle.axes(
      { from: 0, to: 1, ticks: [0, 0.25, 0.5, 0.75, 1], label: "candidate share, θ" },
      { from: -0.1, to: 1, ticks: [0, 0.25, 0.5, 0.75, 1] },
    );
    oracle.box([truth - data.epsilon, -0.1], [truth + data.epsilon, 1], "grey", 0.3);
    oracle.label([truth, 1], "the truth", { right: 6, down: 14 });
    oracle.line([[0, truth], [truth - data.epsilon, data.epsilon]], "orange");
    oracle.line([[truth + data.epsilon, data.epsilon], [1, 1 - truth]], "orange");
    oracle.line(THETAS.map((theta, i) => [theta, numbers.covered[i]]), "green");
    oracle.dots(numbers.cuts.map((cut) => [cut.theta, cut.loss]), "grey", { hollow: true });
    if (!isLast) {
      const ends = [worst.loss, worst.loss - numbers.shortfall].map((level) => [worst.theta, level]);
      oracle.line(ends, "red", { width: 3.5 }).dots(ends.slice(0, 1), "red");
    }

    const bold = (value, digits = 3) => `<b>${value.toFixed(digits)}</b>`;
    const weights = `(${numbers.weights.map((w) => w.toFixed(2)).join(", ")})`;
    const found = isLast ? "No constraint is violated by more than the tolerance."
      : `The margin falls short by ${bold(numbers.shortfall)} at θ = ${worst.theta.toFixed(2)}.`;
    return `${count ? "The cheapest weights under these cuts are" : "We start from the weights"}
      ${weights}. ${found} The least cost lies between ${bold(numbers.lower)} and ${bold(numbers.upper)}.`;
  },
};
