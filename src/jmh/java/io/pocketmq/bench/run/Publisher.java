package io.pocketmq.bench.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Puts results into the manual: the table in its page, and the chart and the samples beside it. */
final class Publisher {
    private static final String BEGIN = "<!-- results: written by bin/bench -->";
    private static final String END = "<!-- end of results -->";

    private Publisher() {}

    static void publish(Results results, Path docs) throws IOException {
        if (results.notes().contains(Results.SMOKE_NOTE)) {
            throw new IOException("These results are from a smoke run, and cannot be published");
        }
        if (results.measurements().stream().noneMatch(Chart::shows)) {
            throw new IOException("These results have nothing for the chart. To add them to the published ones, give "
                    + "--report docs/performance.tsv first");
        }
        Path page = docs.resolve("performance.md");
        String text = Files.readString(page);
        int begin = text.indexOf(BEGIN);
        int end = text.indexOf(END, begin);
        if (begin < 0 || end < 0) {
            throw new IOException(page + " needs the lines " + BEGIN + " and " + END);
        }
        String chart = "![Messages a second for PocketMQ and its peers](chart.svg)";
        Files.writeString(
                page,
                text.substring(0, begin) + BEGIN + "\n\n" + chart + "\n\n" + Table.of(results) + "\n"
                        + text.substring(end));
        Files.writeString(docs.resolve("chart.svg"), Chart.of(results));
        results.save(docs.resolve("performance.tsv"));
    }
}
