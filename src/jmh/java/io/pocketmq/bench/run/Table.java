package io.pocketmq.bench.run;

import java.util.List;

/** Writes measurements as Markdown. */
final class Table {
    private static final String HEAD = """
            | Work | Body | PocketMQ | Beside | Its cost | Ratio (range) | Target |
            |---|--:|--:|---|--:|--:|---|
            """;

    private Table() {}

    /** Returns the notes, then the table. */
    static String of(Results results) {
        StringBuilder text = new StringBuilder();
        results.notes().forEach(note -> text.append("- ").append(note).append('\n'));
        return text + "\n" + HEAD + lines(results.measurements());
    }

    static String lines(List<Measurement> measurements) {
        StringBuilder text = new StringBuilder();
        for (Measurement m : measurements) {
            String other = m.hasOther() ? median(m.unit(), m.other()) : "";
            List<String> cells = List.of(
                    m.work(),
                    Unit.BYTES.format(m.size()),
                    median(m.unit(), m.ours()),
                    m.otherName(),
                    other,
                    ratio(m),
                    target(m));
            text.append("| ").append(String.join(" | ", cells)).append(" |\n");
        }
        return text.toString();
    }

    private static String median(Unit unit, List<Double> samples) {
        return samples.isEmpty() ? "**failed**" : unit.format(Measurement.median(samples));
    }

    private static String ratio(Measurement m) {
        if (m.failed() || !m.hasOther() || !Double.isFinite(m.highestRatio())) {
            return "";
        }
        String ratio = times(m.ratio()) + "×";
        return m.ours().size() + m.other().size() == 2
                ? ratio
                : ratio + " (" + times(m.lowestRatio()) + " to " + times(m.highestRatio()) + ")";
    }

    private static String target(Measurement m) {
        if (m.target() == 0 || m.failed()) {
            return "";
        }
        String target =
                m.hasOther() ? "≥ " + times(m.target()) + "×" : "≤ " + m.unit().format(m.target());
        return target + (m.meetsTarget() ? ", met" : ", **missed**");
    }

    private static String times(double ratio) {
        return Unit.threeDigits(Math.rint(ratio * 100) / 100);
    }
}
