package io.pocketmq.bench.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Puts results into the manual: two tables in its page, and the chart and the samples beside it. */
final class Publisher {
    private static final String END = "<!-- end of results -->";

    private Publisher() {}

    static void publish(Results results, Path docs) throws IOException {
        if (results.notes().contains(Results.SMOKE_NOTE)) {
            throw new IOException("These results are from a smoke run, and cannot be published");
        }
        List<Measurement> leading =
                results.measurements().stream().filter(Chart::shows).toList();
        List<Measurement> rest =
                results.measurements().stream().filter(m -> !Chart.shows(m)).toList();
        if (leading.isEmpty()) {
            throw new IOException("These results have nothing for the chart. To add them to the published ones, give "
                    + "--report docs/performance.tsv first");
        }
        Path page = docs.resolve("performance.md");
        String chart = "![PocketMQ's speed as a multiple of each peer's](chart.svg)";
        String text = Files.readString(page);
        text = fill(page, text, "results", chart + "\n\n" + Table.of(leading) + "\n" + Table.notes(results));
        Files.writeString(page, fill(page, text, "more results", Table.of(rest)));
        Files.writeString(docs.resolve("chart.svg"), Chart.of(results));
        results.save(docs.resolve("performance.tsv"));
    }

    private static String fill(Path page, String text, String part, String content) throws IOException {
        String mark = "<!-- " + part + ": written by bin/bench -->";
        int begin = text.indexOf(mark);
        int end = text.indexOf(END, begin);
        if (begin < 0 || end < 0) {
            throw new IOException(page + " needs the lines " + mark + " and " + END);
        }
        return text.substring(0, begin) + mark + "\n\n" + content + "\n" + text.substring(end);
    }
}
