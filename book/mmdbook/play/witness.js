// Two samples, their embeddings and their witness, as the kernel's width changes.

const PLACES = steps(-4, 4, 641);

const figure = {
  layout: (data) =>
    row(
      slider("sigma", "Width of the kernel, σ", data.widths, 0.5, (sigma) => sigma.toPrecision(2)),
      choice("pair", "The second sample is", Object.keys(data.Q)),
    )
    + row(
      column(
        panel("means", {
          title: "The samples and their embeddings",
          alt: "Two rows of points, each under the smooth curve that is its embedding.",
          height: 150,
          legend: keys(["first sample", "blue"], ["second sample", "orange"]),
        }),
        panel("witness", {
          title: "Their difference: the witness",
          alt: "A curve that is positive where the first sample is denser, and negative elsewhere.",
          height: 120,
        }),
      ),
      panel("widths", {
        title: "The distance at every width",
        alt: "The MMD against the width. It is above that of permuted samples only in the middle.",
        height: 290,
        legend: keys(["these samples", "green"], ["95% of permutations", "grey", "area"]),
        drags: "sigma",
      }),
    )
    + SENTENCE
    + note(`Each sample has ${data.P.length} points, and the first is standard normal. The curves on
      the line are scaled to fill their plots. A permutation deals the same points into two samples
      at random, and <i>p</i> is the share of ${data.permutations} permutations, and the real split, whose MMD is as
      large. It holds for a width chosen beforehand: try many, and one may pass by luck.`),

  compute({ P, Q, widths, tests }, { sigma, pair }) {
    const here = tests[pair][widths.indexOf(sigma)];
    const means = [P, Q[pair]].map((rows) => PLACES.map((x) => embedding(rows, x, sigma)));
    const witness = PLACES.map((_, i) => (means[0][i] - means[1][i]) / here.mmd);
    return { ...here, places: PLACES, means, witness, curve: tests[pair] };
  },

  draw({ means, witness, widths }, numbers, { sigma, pair }, data) {
    const line = { from: -4, to: 4, ticks: [-4, -2, 0, 2, 4] };
    const along = (values) => PLACES.map((x, i) => [x, values[i]]);
    const top = Math.max(...numbers.means.flat());
    means.axes(line, { from: -0.3 * top, to: top, ticks: [] });
    [[data.P, "blue"], [data.Q[pair], "orange"]].forEach(([rows, colour], i) => {
      means.line(along(numbers.means[i]), colour, { width: sigma < 0.06 ? 1 : 2.2 });
      means.dots(rows.map((x) => [x, (-0.1 - 0.11 * i) * top]), colour, { radius: 2.5, opacity: 0.5 });
    });

    const most = Math.max(...numbers.witness.map(Math.abs));
    witness.axes(line, { from: -most, to: most, ticks: [] });
    for (const [side, colour] of [[Math.max, "blue"], [Math.min, "orange"]]) {
      witness.area([[-4, 0], ...along(numbers.witness.map((f) => side(f, 0))), [4, 0]], colour, 0.5);
    }
    witness.line(along(numbers.witness), "ink", { width: 1 });

    const [from, to] = [data.widths[0], data.widths.at(-1)];
    widths.axes(
      { from, to, log: true, ticks: [0.01, 0.1, 1, 10], label: "σ (drag here)" },
      { from: 0, to: 0.5, ticks: [0, 0.1, 0.2, 0.3, 0.4, 0.5], label: "MMD" },
    );
    const across = (key) => data.widths.map((width, i) => [width, numbers.curve[i][key]]);
    widths.area([[from, 0], ...across("chance"), [to, 0]], "grey", 0.3);
    widths.line(across("mmd"), "green").upright(sigma).dots([[sigma, numbers.mmd]], "green");

    const verdict = numbers.mmd > numbers.chance ? "Chance alone seldom makes so large a difference."
      : "Chance alone could make a difference of this size.";
    const narrow = sigma < 0.06 ? " So narrow a kernel sees little but single points." : "";
    const shown = (digits) => [numbers.mmd, numbers.chance].map((value) => value.toPrecision(digits));
    const [mmd, chance] = shown([2, 3, 4, 5].find((digits) => new Set(shown(digits)).size > 1) ?? 2);
    return `At this width the MMD is <b>${mmd}</b>, and 95% of permutations give at most
      <b>${chance}</b> (<i>p</i> = ${numbers.p.toFixed(3)}). ${verdict}${narrow}`;
  },
};
