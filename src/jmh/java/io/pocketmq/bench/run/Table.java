package io.pocketmq.bench.run;

import java.util.List;
import java.util.stream.Collectors;

/** Writes measurements as Markdown. */
final class Table {
    private static final String HEAD = """
            | Work | Body | PocketMQ | Beside | Its cost | Ratio (quartiles) | Each run |
            |---|--:|--:|---|--:|--:|--:|
            """;

    private Table() {}

    static String notes(Results results) {
        return results.notes().stream().map(note -> "- " + note + "\n").collect(Collectors.joining());
    }

    static String of(List<Measurement> measurements) {
        return HEAD + lines(measurements);
    }

    static String lines(List<Measurement> measurements) {
        StringBuilder text = new StringBuilder();
        for (Measurement m : measurements) {
            boolean hasRatio =
                    m.hasOther() && !m.failed() && Double.isFinite(m.ratios().quantile(0.75));
            List<String> cells = List.of(
                    m.work(),
                    Unit.BYTES.format(m.size()),
                    median(m.unit(), m.ours()),
                    m.otherName(),
                    m.hasOther() ? median(m.unit(), m.other()) : "",
                    hasRatio ? ratio(m.ratios()) : "",
                    hasRatio ? eachRun(m.ratios()) : "");
            text.append("| ").append(String.join(" | ", cells)).append(" |\n");
        }
        return text.toString();
    }

    private static String median(Unit unit, Samples samples) {
        return samples.failed() ? "**failed**" : unit.format(samples.median());
    }

    private static String ratio(Samples ratios) {
        String median = times(ratios.median()) + "×";
        return ratios.runs().get(0).size() == 1
                ? median
                : median + " (" + times(ratios.quantile(0.25)) + " to " + times(ratios.quantile(0.75)) + ")";
    }

    private static String eachRun(Samples ratios) {
        return ratios.ofEachRun(0.5).stream().map(Table::times).collect(Collectors.joining(", "));
    }

    static String times(double ratio) {
        return Unit.threeDigits(Math.rint(ratio * 100) / 100);
    }
}
