package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.options.Source;
import io.pocketmq.internal.cli.text.Keyboard;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.message.MessageQueue;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A refreshing view of rates and lag.  */
public final class Top {
    private static final String HOME = "\033[H";
    private static final String ERASE_REST_OF_LINE = "\033[K";
    private static final String ERASE_BELOW = "\033[J";
    private static final Terminal.Size UNBOUNDED = new Terminal.Size(Integer.MAX_VALUE, 100);
    private static final int FIGURES_WIDTH = 52;

    /** A narrower terminal gets only the figures that show trouble, and no bars. */
    private static final int FULL_WIDTH = 72;

    private static final int BRIEF_FIGURES_WIDTH = 28;

    private record Topic(String name, int queues, long kept, long end, double rate) {}

    private record Frame(String title, StoreStatus status, List<Topic> topics, Sample.Rates rates) {}

    private final CommonOptions call;
    private @Nullable Frame last;

    private Top(CommonOptions call) {
        this.call = call;
    }

    @Command(
            description = {
                "Watch rates and lag, with bars.",
                "Press q to quit. Off a terminal it prints one view, unless --times asks for more."
            })
    static int top(
            @Option(
                            names = {"-i", "--interval"},
                            paramLabel = "<seconds>",
                            defaultValue = "1",
                            converter = Options.Interval.class,
                            description = "The pause between views (1).")
                    Duration interval,
            @Option(
                            names = "--times",
                            paramLabel = "<n>",
                            converter = Options.Positive.class,
                            description = "Stop after this many views.")
                    @Nullable
                    Integer times,
            @Mixin CommonOptions call) {
        Top top = new Top(call);
        boolean onScreen = !call.json && call.terminal.screen().get().isPresent();
        try (Source source = call.source()) {
            Runnable view = () -> {
                source.refresh();
                top.show(source.read(top::measure));
            };
            if (!onScreen) {
                call.terminal.repeat(times != null ? times : 1, interval, view);
                return 0;
            }
            try (Keyboard keyboard = new Keyboard(call.terminal)) {
                long left = times != null ? times : Long.MAX_VALUE;
                do {
                    view.run();
                } while (--left > 0 && call.terminal.isRead() && !keyboard.quitsWithin(interval));
            }
        }
        return 0;
    }

    private Frame measure(OpenStore mq) {
        Frame before = last;
        Sample.Rates rates = before == null
                ? Sample.measure(mq, null, call.terminal)
                : new Sample.Rates(before.rates().now(), Sample.take(mq, null, call.terminal.clock()));
        Map<String, Long> ends =
                before == null ? Map.of() : before.topics().stream().collect(Collectors.toMap(Topic::name, Topic::end));
        List<Topic> topics = new ArrayList<>();
        for (TopicInfo info : mq.admin().topics()) {
            List<MessageQueue> queues = mq.queues(info.name());
            long first = queues.stream().mapToLong(mq.store()::minOffset).sum();
            long end = queues.stream().mapToLong(mq.store()::maxOffset).sum();
            Long earlier = ends.get(info.name());
            double rate = before == null || earlier == null
                    ? Traffic.inRate(mq, List.of(info), call.now())
                    : Sample.perSecond(
                            end - earlier,
                            before.rates().now().at(),
                            rates.now().at());
            topics.add(new Topic(info.name(), info.queues(), end - first, end, rate));
        }
        String title = mq.name() + "  "
                + mq.host().map(host -> "live, pid " + host.pid()).orElse("from its files");
        return new Frame(title, mq.admin().status(), topics, rates);
    }

    private void show(Frame frame) {
        last = frame;
        if (call.json) {
            call.print(json(frame));
            return;
        }
        Optional<Terminal.Size> screen = call.terminal.screen().get();
        List<String> lines = lines(frame, screen.orElse(UNBOUNDED));
        PrintWriter out = call.terminal.out();
        if (screen.isEmpty()) {
            lines.forEach(out::println);
            out.println();
            return;
        }
        out.print(HOME);
        int width = screen.get().columns() - 1;
        lines.stream()
                .limit(Math.max(1, screen.get().rows() - 1))
                .forEach(line -> out.println(line.substring(0, Math.min(line.length(), width)) + ERASE_REST_OF_LINE));
        out.print(ERASE_BELOW);
    }

    private Report json(Frame frame) {
        Report report = new Report(call.terminal.zone());
        report.data("time", frame.rates().now().at());
        report.data("health", frame.status().health());
        report.data("diskBytes", frame.status().diskBytes());
        Report.Table topics = report.table("topics", "Topic", "Queues", "Kept", "InTPS");
        frame.topics().forEach(topic -> topics.row(topic.name(), topic.queues(), topic.kept(), topic.rate()));
        Report.Table groups =
                report.table("groups", "Group", "Members", "OutTPS", "Lag", "Retrying", "Parked", "Dead", "Stuck");
        boolean live = frame.rates().now().live();
        for (Sample.Group group : frame.rates().groups()) {
            GroupLag lag = group.lag();
            groups.row(
                    group.name(),
                    live ? group.info().members().size() : null,
                    frame.rates().out(group),
                    lag.total(),
                    lag.retrying(),
                    lag.parked(),
                    lag.dead(),
                    live ? group.stuck() : null);
        }
        return report;
    }

    private List<String> lines(Frame frame, Terminal.Size size) {
        List<Sample.Group> groups = frame.rates().groups().stream()
                .sorted(Comparator.comparingLong(group -> -group.lag().total()))
                .toList();
        List<Topic> topics = frame.topics().stream()
                .sorted(Comparator.comparingDouble(topic -> -topic.rate()))
                .toList();
        int longest = Stream.concat(
                        groups.stream().map(Sample.Group::name), topics.stream().map(Topic::name))
                .mapToInt(String::length)
                .max()
                .orElse(0);
        boolean narrow = size.columns() < FULL_WIDTH;
        int nameWidth =
                Math.max(6, Math.min(longest, size.columns() - (narrow ? BRIEF_FIGURES_WIDTH : FIGURES_WIDTH + 10)));
        int barWidth = Math.max(4, Math.min(40, size.columns() - FIGURES_WIDTH - nameWidth - 2));
        StoreStatus status = frame.status();
        Sample now = frame.rates().now();
        List<String> lines = new ArrayList<>();
        lines.add(Text.escape(frame.title()) + "  "
                + Text.of(now.at(), call.terminal.zone()).replaceFirst(",.*", ""));
        lines.add(status.health()
                + status.reason().map(reason -> ": " + Text.escape(reason)).orElse("") + "  disk "
                + Text.bytes(status.diskBytes()) + "  scheduled " + figure(status.scheduled()) + "  in transactions "
                + figure(status.prepared()));
        int room = Math.max(2, size.rows() - 7);
        int topicRows = Math.min(topics.size(), Math.max(room / 3, room - groups.size()));

        lines.add("");
        String topicFormat = "%-" + nameWidth + (narrow ? "s %7s %8s %8s" : "s %7s %8s %8s  %s");
        lines.add(String.format(Locale.ROOT, topicFormat, "TOPIC", "QUEUES", "KEPT", "IN/S", "")
                .stripTrailing());
        double fastest = topics.isEmpty() ? 0 : topics.get(0).rate();
        addRows(
                lines,
                topics,
                topicRows,
                topic -> String.format(
                        Locale.ROOT,
                        topicFormat,
                        clip(topic.name(), nameWidth),
                        topic.queues(),
                        figure(topic.kept()),
                        rate(topic.rate()),
                        Text.bar(topic.rate(), fastest, barWidth)));

        lines.add("");
        String groupFormat = "%-" + nameWidth
                + (narrow ? "s %4$8s %7$5s %8$5s %9$5s" : "s %7s %8s %8s  %-" + barWidth + "s %6s %5s %5s %5s");
        lines.add(String.format(
                Locale.ROOT, groupFormat, "GROUP", "MEMBERS", "OUT/S", "LAG", "", "OLDEST", "HELD", "DEAD", "STUCK"));
        long furthest = groups.isEmpty() ? 0 : groups.get(0).lag().total();
        addRows(lines, groups, room - topicRows, group -> {
            GroupLag lag = group.lag();
            return String.format(
                    Locale.ROOT,
                    groupFormat,
                    clip(group.name(), nameWidth),
                    now.live() ? group.info().members().size() : "-",
                    rate(frame.rates().out(group)),
                    figure(lag.total()),
                    Text.bar((double) lag.total(), (double) furthest, barWidth),
                    lag.backlog() == 0 ? "-" : Text.duration(Lags.oldest(lag.queues())),
                    brief(lag.retrying() + lag.parked()),
                    brief(lag.dead()),
                    now.live() ? group.stuck() : "-");
        });
        return lines;
    }

    private static <T> void addRows(List<String> lines, List<T> items, int room, Function<T, String> row) {
        int shown = items.size() <= room ? items.size() : Math.max(0, room - 1);
        items.stream().limit(shown).map(row).forEach(lines::add);
        if (shown < items.size()) {
            lines.add("and " + (items.size() - shown) + " more");
        }
    }

    private static String clip(String name, int width) {
        return name.length() <= width ? name : name.substring(0, width - 1) + "…";
    }

    private static String rate(@Nullable Double rate) {
        if (rate == null) {
            return "-";
        }
        return rate > 0 && rate < 10 ? String.format(Locale.ROOT, "%.1f", rate) : figure(Math.round(rate));
    }

    /** Fits a count in eight columns. */
    private static String figure(long count) {
        return count < 1_000_000
                ? String.format(Locale.ROOT, "%,d", count)
                : String.format(Locale.ROOT, count < 1e9 ? "%.2fM" : "%.2fG", count / (count < 1e9 ? 1e6 : 1e9));
    }

    /** Fits a count in five columns. */
    private static String brief(long count) {
        return count < 100_000
                ? Long.toString(count)
                : count < 10_000_000 ? count / 1000 + "k" : count / 1_000_000 + "M";
    }
}
