// Lemma 2.1 for three classes: the contours of h over the simplex, and h from estimate to truth.

const CORNERS = [[0, 0], [1, 0], [0, 1]];
const ALONG = steps(0, 1, 41);
const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
const towards = (from, direction, t) => [from[0] + t * direction[0], from[1] + t * direction[1]];
const rounded = (value) => Number(value.toPrecision(2));
const form = (G, a, b) => sum(G.flatMap((line, i) => line.map((entry, j) => a[i] * entry * b[j])));

/** The point of the simplex that minimises (θ − centre)ᵀ G (θ − centre). */
function minimiser(G, centre) {
  if (Math.min(...centre, 1 - sum(centre)) >= 0) return centre;
  const onEdges = CORNERS.map((corner, i) => {
    const edge = minus(CORNERS[(i + 1) % 3], corner);
    return towards(corner, edge, clip(form(G, edge, minus(centre, corner)) / form(G, edge, edge), 0, 1));
  });
  const heights = onEdges.map((point) => form(G, minus(point, centre), minus(point, centre)));
  return onEdges[heights.indexOf(Math.min(...heights))];
}

const figure = {
  layout: (data) =>
    tightRow(
      slider("noise", "Noise", steps(0.05, 0.6, 12), 0.5, (size) => size.toFixed(2)),
      slider("angle", "Its direction", steps(0, 345, 24), 300, (degrees) => `${degrees}°`),
      slider("gap", "Class 2 from 1", data.gaps, 2, (gap) => gap.toFixed(2)),
    )
    + row(
      panel("plane", {
        alt: "Elliptical contours over a triangle. The estimate is where the lowest contour touches it.",
        height: 330,
        legend: keys(["simplex", "grey", "area"], ["contours of <var>h</var>", "blue"],
          ["<var>u</var>", "green"], ["−∇<var>h</var>", "red"]),
      }),
      panel("segment", {
        alt: "Three rising curves: the objective, above its quadratic term, above the bound from the eigenvalue.",
        height: 270,
        legend: keys(["rise of <var>h</var>", "blue"], ["<var>t</var>²<var>u</var>ᵀ<var>Gu</var>", "green", "dashed"],
          ["<var>t</var>²<var>λ</var>‖<var>u</var>‖²", "orange"]),
      }),
    )
    + SENTENCE
    + note(`The classes are normal with unit variance and the means 0, 3, and 3 plus the third
      slider. The kernel is a Gaussian of width 1, and <var>G</var> is that of the true embeddings. The
      noise is the step from the truth to the unconstrained minimum, which is the ring. The
      arrow shows only the direction of −∇<var>h</var>.`),

  compute({ gaps, G: matrices, truth }, { noise, angle, gap }) {
    const G = matrices[gaps.indexOf(gap)];
    const radians = (angle * Math.PI) / 180;
    const centre = towards(truth, [Math.cos(radians), Math.sin(radians)], noise);
    const estimate = minimiser(G, centre);
    const [u, offset] = [minus(truth, estimate), minus(estimate, centre)];
    const gradient = G.map((line) => 2 * (line[0] * offset[0] + line[1] * offset[1]));
    const mineig = (G[0][0] + G[1][1]) / 2 - Math.hypot((G[0][0] - G[1][1]) / 2, G[0][1]);
    const [slope, quadratic] = [2 * form(G, offset, u), form(G, u, u)];
    return {
      G, centre, estimate, u, gradient, mineig, slope, quadratic,
      least: form(G, offset, offset), rise: slope + quadratic, error: Math.hypot(...u),
    };
  },

  draw({ plane, segment }, numbers, state, { truth }) {
    const { G, centre, estimate, gradient, mineig, slope, quadratic, least, rise, error } = numbers;

    // Both axes have one scale, so that angles are true.
    const upright = { from: -0.4, to: 1.05, ticks: [0, 0.5, 1], label: "θ₂" };
    plane.axes({ from: 0, to: 1, ticks: [], label: "θ₁" }, upright);
    const half = (plane.x(1) - plane.x(0)) / (plane.y(0) - plane.y(1)) / 2;
    plane.axes({ from: 0.3 - half, to: 0.3 + half, ticks: [0, 0.5, 1], label: "θ₁" }, upright);
    plane.area(CORNERS, "grey", 0.25).line([...CORNERS, CORNERS[0]], "grey", { width: 1 });

    const contour = (height) => steps(0, 2 * Math.PI, 181).map((t) => {
      const direction = [Math.cos(t), Math.sin(t)];
      return towards(centre, direction, Math.sqrt(height / form(G, direction, direction)));
    });
    for (const height of [0.005, 0.02, 0.08, 0.18, 0.32]) {
      plane.line(contour(height), "blue", { width: 1, opacity: 0.35 });
    }
    const isInside = least === 0;
    plane.line([estimate, truth], "green", { width: 2.5 });
    if (!isInside) {
      plane.line(contour(least), "blue");
      const down = gradient.map((part) => -part / Math.hypot(...gradient));
      const [neck, tip] = [0.24, 0.32].map((length) => towards(estimate, down, length));
      const barbs = [-0.03, 0.03].map((side) => towards(neck, [-down[1], down[0]], side));
      plane.line([estimate, neck], "red", { width: 2.5 }).area([tip, ...barbs], "red", 1);
    }
    plane.dots([centre], "blue", { hollow: true, radius: 6 }).dots([estimate, truth], "ink", { radius: 3.5 });
    const below = estimate[1] < truth[1];
    plane.label(truth, "truth", { right: 6, down: below ? -6 : 14 });
    plane.label(estimate, "estimate", { right: 8, down: below === isInside ? 16 : -6 });

    const decade = 10 ** Math.floor(Math.log10(rise));
    const top = [2, 5, 10].map((factor) => factor * decade).find((round) => round >= rise);
    segment.axes(
      { from: 0, to: 1, ticks: [0, 0.5, 1], label: "t, from the estimate (0) to the truth (1)" },
      { from: 0, to: top, ticks: [0, top / 2, top], format: rounded, label: " " },
    );
    segment.line(ALONG.map((t) => [t, t * slope + t * t * quadratic]), "blue", { width: 3 });
    segment.line(ALONG.map((t) => [t, t * t * mineig * error ** 2]), "orange");
    segment.line(ALONG.map((t) => [t, t * t * quadratic]), "green", { dashed: true });

    const bold = (value) => `<b>${rounded(value)}</b>`;
    const where = isInside ? "Inside the simplex the gradient is zero."
      : `On the boundary, ∇<var>h</var>ᵀ<var>u</var> = ${bold(slope)} ≥ 0.`;
    return `${where} The gap in <var>h</var> is ${bold(rise)} and <var>λ</var> is ${bold(mineig)}, so the lemma
      bounds the error by ${bold(Math.sqrt(rise / mineig))}. It is ${bold(error)}.`;
  },
};
