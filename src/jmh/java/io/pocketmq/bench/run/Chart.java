package io.pocketmq.bench.run;

import java.util.List;
import java.util.Locale;

/** Draws the leading lines as SVG: a bar for each ratio, to the right where PocketMQ wins and to the left where it loses. */
final class Chart {
    private static final int WIDTH = 880;
    private static final int MARGIN = 20;
    private static final int PEER_X = 350;
    private static final int LEVEL_X = 680;
    private static final int LINE = 24;

    /** The scale is logarithmic, so that twice as fast and half as fast are bars of one length. */
    private static final int PIXELS_FOR_TWICE = 36;

    private static final int LONGEST_BAR = 130;

    private final StringBuilder shapes = new StringBuilder();

    private Chart() {}

    static boolean shows(Measurement m) {
        return m.leads() && m.hasOther() && !m.failed();
    }

    static String of(Results results) {
        return new Chart()
                .draw(
                        results.notes().contains(Results.SMOKE_NOTE)
                                ? "A smoke run: these figures mean nothing"
                                : "PocketMQ's speed as a multiple of each peer's",
                        results.measurements().stream().filter(Chart::shows).toList());
    }

    private String draw(String heading, List<Measurement> lines) {
        int top = MARGIN + 12;
        text(MARGIN, top, "font-size=\"16\" font-weight=\"bold\"", heading);
        text(LEVEL_X - 8, top, "text-anchor=\"end\"", "slower");
        text(LEVEL_X + 8, top, "", "faster");
        int y = top + 6;
        for (Measurement line : lines) {
            y += LINE;
            drawLine(y, line);
        }
        box(LEVEL_X, top - 12, 1, y - top + 20, "#3e4c59");
        return String.format(Locale.ROOT, """
                <svg xmlns="http://www.w3.org/2000/svg" width="%1$d" height="%2$d" viewBox="0 0 %1$d %2$d" role="img" \
                font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2933">
                <title>%3$s</title>
                <rect width="%1$d" height="%2$d" rx="6" fill="#fff"/>
                %4$s</svg>
                """, WIDTH, y + MARGIN, heading, shapes);
    }

    private void drawLine(int y, Measurement line) {
        double ratio = line.ratios().median();
        int length =
                (int) Math.min(LONGEST_BAR, Math.round(PIXELS_FOR_TWICE * Math.abs(Math.log(ratio) / Math.log(2))));
        text(MARGIN, y, "", line.work().replace("`", "") + ", " + Unit.BYTES.format(line.size()));
        text(PEER_X, y, "fill=\"#52606d\"", line.otherName());
        if (ratio >= 1) {
            box(LEVEL_X, y - 13, length, 16, "#0b6bcb");
            text(LEVEL_X + length + 6, y, "", Table.times(ratio) + "×");
        } else {
            box(LEVEL_X - length, y - 13, length, 16, "#d9822b");
            text(LEVEL_X - length - 6, y, "text-anchor=\"end\"", Table.times(ratio) + "×");
        }
    }

    private void box(int x, int y, int width, int height, String colour) {
        shapes.append(String.format(
                Locale.ROOT,
                "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n",
                x,
                y,
                width,
                height,
                colour));
    }

    private void text(int x, int y, String style, String content) {
        String escaped = content.replace("&", "&amp;").replace("<", "&lt;");
        shapes.append("<text x=\"" + x + "\" y=\"" + y + "\" " + style + ">" + escaped + "</text>\n");
    }
}
