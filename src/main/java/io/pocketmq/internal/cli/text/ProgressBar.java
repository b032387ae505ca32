package io.pocketmq.internal.cli.text;

/** A progress bar on standard error, if that is a terminal. It is erased when it is closed. */
public final class ProgressBar implements AutoCloseable {
    private static final long REDRAW_NANOS = 100_000_000;
    private static final String ERASE_LINE = "\r\033[K";

    private final Terminal terminal;
    private final String label;
    private final long total;
    private long drawnNanos = System.nanoTime() - REDRAW_NANOS;

    public ProgressBar(Terminal terminal, String label, long total) {
        this.terminal = terminal;
        this.label = label;
        this.total = Math.max(1, total);
    }

    public void show(long done) {
        if (terminal.showsProgress() && System.nanoTime() - drawnNanos >= REDRAW_NANOS) {
            drawnNanos = System.nanoTime();
            draw(label + " " + Text.bar((double) done, (double) total, 30) + " " + Math.min(100, done * 100 / total)
                    + "%");
        }
    }

    @Override
    public void close() {
        if (terminal.showsProgress()) {
            draw("");
        }
    }

    private void draw(String line) {
        terminal.err().print(ERASE_LINE + line);
        terminal.err().flush();
    }
}
