package io.pocketmq.internal.cli.text;

import java.io.PrintWriter;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A command's result, which prints as text or as one JSON object. A label's JSON name is its words in camel case, or
 * what follows an {@code =} in it.
 */
public final class Report {
    private final ZoneId zone;
    private final List<Supplier<List<String>>> text = new ArrayList<>();
    private final Map<String, @Nullable Object> data = new LinkedHashMap<>();
    private final Map<String, List<Object>> lists = new HashMap<>();
    private final Map<String, Long> droppedCounts = new LinkedHashMap<>();
    private final List<String> dropped = new ArrayList<>();
    private int labelWidth;
    private boolean failed;
    private @Nullable RuntimeException interruption;

    public Report(ZoneId zone) {
        this.zone = zone;
    }

    /** Adds a sentence, which in JSON is among the "notes". */
    public void say(String sentence) {
        line(sentence);
        list("notes").add(sentence);
    }

    /** Adds a line to the text alone. */
    public void line(String line) {
        text.add(() -> List.of(Text.escape(line)));
    }

    /** Adds a value to the JSON alone. */
    public void data(String name, @Nullable Object value) {
        data.put(name, value);
    }

    /** Returns a list that is in the JSON alone, adding it if need be. */
    public List<Object> list(String name) {
        List<Object> list = lists.computeIfAbsent(name, absent -> new ArrayList<>());
        data.put(name, list);
        return list;
    }

    public void field(String label, @Nullable Object value) {
        textField(label, value);
        data(jsonName(label), value);
    }

    /** Adds a labelled value to the text alone. */
    public void textField(String label, @Nullable Object value) {
        String shown = shown(label) + ":";
        labelWidth = Math.max(labelWidth, shown.length() + 1);
        text.add(() -> List.of(Text.pad(shown, labelWidth) + Text.of(value, zone)));
    }

    /** Adds lines of {@code key = value}, which in JSON are one object. */
    public void pairs(String name, Map<String, String> pairs) {
        int width = pairs.keySet().stream()
                .map(Text::literal)
                .mapToInt(Text::width)
                .max()
                .orElse(0);
        pairs.forEach((key, value) ->
                line((Text.pad(Text.literal(key), width) + " = " + Text.literal(value)).stripTrailing()));
        data(name, pairs);
    }

    public Table table(String name, String... headings) {
        Table table = new Table(List.of(headings), list(name));
        text.add(table::lines);
        return table;
    }

    /** Adds a report inside this one: set off by a blank line, or as the next object of a JSON list. */
    public Report section(String name) {
        Report section = new Report(zone);
        if (!text.isEmpty()) {
            line("");
        }
        text.add(section::lines);
        list(name).add(section.data);
        return section;
    }

    /**
     * Notes messages that a change drops, unless there are none. They are listed together at the end.
     *
     * @param name their name in the JSON object "dropped"
     * @param rest what follows the count and its noun
     */
    public void dropped(String name, long count, String noun, String rest) {
        if (count > 0) {
            droppedCounts.put(name, count);
            dropped.add(Text.count(count, noun) + rest);
            data("dropped", droppedCounts);
        }
    }

    /** Returns all that was dropped as one phrase, which is empty if nothing was. */
    public String dropped() {
        return String.join(", ", dropped);
    }

    /** Makes the exit code 1, although there is a result to print. */
    public void fail() {
        failed = true;
    }

    /** Notes the error that stopped a change part of the way. The report still says what was done until then. */
    public void stoppedBy(RuntimeException error) {
        interruption = error;
        data("stopped", true);
    }

    public boolean wasStopped() {
        return interruption != null;
    }

    /** Returns whether the change was stopped before it had anything to report. */
    public boolean isOnlyAnError() {
        return interruption != null && text.isEmpty() && dropped.isEmpty();
    }

    /** Throws the error that stopped the change, if one did. */
    public void throwIfStopped() {
        if (interruption != null) {
            throw interruption;
        }
    }

    /** Prints the report, and returns the exit code. */
    public int print(PrintWriter out, boolean json) {
        (json ? List.of(Json.write(data)) : lines()).forEach(out::println);
        out.flush();
        return failed ? 1 : 0;
    }

    private List<String> lines() {
        return text.stream().flatMap(part -> part.get().stream()).toList();
    }

    private static String shown(String label) {
        return label.replaceFirst("=.*", "");
    }

    private static String jsonName(String label) {
        if (label.contains("=")) {
            return label.substring(label.indexOf('=') + 1);
        }
        StringBuilder name = new StringBuilder();
        for (String word : label.split("[^A-Za-z0-9]+", -1)) {
            String plain = word.replace("TPS", "Tps")
                    .replace("ID", "Id")
                    .replace("IP", "Ip")
                    .replace("RT", "Rt");
            if (!plain.isEmpty()) {
                char first = plain.charAt(0);
                name.append(name.isEmpty() ? Character.toLowerCase(first) : Character.toUpperCase(first))
                        .append(plain, 1, plain.length());
            }
        }
        return name.toString();
    }

    /** Rows under headings that start with {@code #}; in JSON, a list of objects. */
    public final class Table {
        private final List<String> names;
        private final List<Object> objects;
        private final List<List<String>> rows = new ArrayList<>();

        private Table(List<String> headings, List<Object> objects) {
            this.names = headings.stream().map(Report::jsonName).toList();
            this.objects = objects;
            rows.add(headings.stream().map(heading -> "#" + shown(heading)).toList());
        }

        public void row(@Nullable Object... cells) {
            Map<String, @Nullable Object> object = new LinkedHashMap<>();
            List<String> row = new ArrayList<>();
            for (int i = 0; i < cells.length; i++) {
                object.put(names.get(i), cells[i]);
                row.add(Text.of(cells[i], zone));
            }
            objects.add(object);
            rows.add(row);
        }

        private List<String> lines() {
            int[] widths = new int[names.size()];
            for (List<String> row : rows) {
                Arrays.setAll(widths, i -> Math.max(widths[i], Text.width(row.get(i)) + 2));
            }
            return rows.stream()
                    .map(row -> IntStream.range(0, widths.length)
                            .mapToObj(i -> Text.pad(row.get(i), widths[i]))
                            .collect(Collectors.joining())
                            .stripTrailing())
                    .toList();
        }
    }
}
