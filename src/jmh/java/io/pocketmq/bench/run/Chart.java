package io.pocketmq.bench.run;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Draws the headline rows as SVG: a panel of bars for each piece of work, in messages a second. */
final class Chart {
    private static final Set<String> ROWS = Set.of("send", "sync-16", "read");
    private static final String OURS = "PocketMQ";
    private static final Map<String, String> COLOURS =
            Map.of(OURS, "#0b6bcb", Plan.CHRONICLE, "#8795a1", Plan.ROCKETMQ, "#c3ccd4");
    private static final int MARGIN = 20;
    private static final int PANEL_WIDTH = 400;
    private static final int NAME_WIDTH = 112;
    private static final int BAR_WIDTH = 210;
    private static final int LINE = 22;

    /** The median nanoseconds of each contender at one piece of work and body size. */
    private record Panel(String title, Map<String, Double> nanos) {}

    private final StringBuilder shapes = new StringBuilder();

    private Chart() {}

    static boolean shows(Measurement m) {
        return ROWS.contains(m.row()) && COLOURS.containsKey(m.otherName()) && !m.failed();
    }

    /** Draws each piece of work as a band, with its body sizes side by side. */
    static String of(Results results) {
        Map<String, Map<Integer, Panel>> bands = new LinkedHashMap<>();
        for (Measurement m : results.measurements()) {
            if (shows(m)) {
                String title = m.work().replace("`", "") + ", " + Unit.BYTES.format(m.size());
                Panel panel = bands.computeIfAbsent(m.work(), work -> new LinkedHashMap<>())
                        .computeIfAbsent(m.size(), size -> new Panel(title, new LinkedHashMap<>()));
                panel.nanos().put(OURS, Measurement.median(m.ours()));
                panel.nanos().put(m.otherName(), Measurement.median(m.other()));
            }
        }
        List<List<Panel>> panels = new ArrayList<>();
        bands.values().forEach(band -> panels.add(List.copyOf(band.values())));
        boolean smoke = results.notes().contains(Results.SMOKE_NOTE);
        return new Chart()
                .draw(
                        smoke ? "A smoke run: these figures mean nothing" : "Messages a second, each to its own scale",
                        panels);
    }

    private String draw(String heading, List<List<Panel>> bands) {
        int y = MARGIN + 12;
        int columns = 1;
        text(MARGIN, y, "font-size=\"16\" font-weight=\"bold\"", heading);
        for (List<Panel> band : bands) {
            int top = y + LINE + 10;
            for (int column = 0; column < band.size(); column++) {
                y = Math.max(y, drawPanel(MARGIN + column * PANEL_WIDTH, top, band.get(column)));
            }
            columns = Math.max(columns, band.size());
        }
        return String.format(Locale.ROOT, """
                <svg xmlns="http://www.w3.org/2000/svg" width="%1$d" height="%2$d" viewBox="0 0 %1$d %2$d" role="img" \
                font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2933">
                <title>%3$s</title>
                <rect width="%1$d" height="%2$d" rx="6" fill="#fff"/>
                %4$s</svg>
                """, MARGIN + columns * PANEL_WIDTH, y + MARGIN, heading, shapes);
    }

    /** Draws a panel to its own scale, and returns where its last line is. */
    private int drawPanel(int x, int top, Panel panel) {
        text(
                x,
                top,
                "font-weight=\"bold\"",
                panel.title().substring(0, 1).toUpperCase(Locale.ROOT)
                        + panel.title().substring(1));
        double fastest = Collections.min(panel.nanos().values());
        int y = top;
        for (Map.Entry<String, Double> bar : panel.nanos().entrySet()) {
            y += LINE;
            int width = (int) Math.max(1, Math.round(BAR_WIDTH * fastest / bar.getValue()));
            text(x, y, "fill=\"#3e4c59\"", bar.getKey());
            shapes.append(String.format(
                    Locale.ROOT,
                    "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"16\" fill=\"%s\"/>\n",
                    x + NAME_WIDTH,
                    y - 13,
                    width,
                    COLOURS.get(bar.getKey())));
            text(x + NAME_WIDTH + width + 6, y, "fill=\"#3e4c59\"", rate(1e9 / bar.getValue()));
        }
        return y;
    }

    private static String rate(double perSecond) {
        return perSecond >= 1e6 ? Unit.threeDigits(perSecond / 1e6) + " M" : Unit.threeDigits(perSecond / 1e3) + " k";
    }

    private void text(int x, int y, String style, String content) {
        String escaped = content.replace("&", "&amp;").replace("<", "&lt;");
        shapes.append("<text x=\"" + x + "\" y=\"" + y + "\" " + style + ">" + escaped + "</text>\n");
    }
}
