package io.pocketmq.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.message.StoredMessage;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/** Runs the {@link Shop} on H2 in a child JVM, kills it between the database's commit and ours, and recovers by check-back. */
public final class OrderService {
    private static final String ORDER = "order-17";
    private static final String BETWEEN_COMMITS = "between the commits";

    private OrderService() {}

    public static void main(String[] args) throws Exception {
        try (Scratch scratch = Scratch.create()) {
            placeAndKill(scratch.path());
            recover(scratch.path());
        }
    }

    private static void placeAndKill(Path directory) throws IOException, InterruptedException {
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Victim.class.getName(),
                        directory.toString())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            Examples.check(child.inputReader(UTF_8).lines().anyMatch(BETWEEN_COMMITS::equals), "The child JVM failed");
        } finally {
            child.destroyForcibly().waitFor();
        }
        Examples.say("Killed the service after H2 committed %s, and before PocketMQ did", ORDER);
    }

    private static void recover(Path directory) throws SQLException {
        try (PocketMQ mq = PocketMQ.open(directory.resolve("mq"));
                PullConsumer events =
                        mq.consumer("warehouse").subscribe("orders").pull()) {
            Admin admin = mq.admin();
            Examples.say(
                    "Reopened: undecided transactions %d, visible events %d",
                    admin.transactions().size(), admin.lag("warehouse").total());

            Shop shop = new Shop(mq, jdbcUrl(directory));
            List<StoredMessage> published = events.poll(10, Duration.ofMinutes(1));
            Examples.check(!published.isEmpty(), "The transaction was not checked back");
            Examples.say(
                    "Checked back: published %s, scheduled timeouts %d",
                    published.stream().map(StoredMessage::tag).toList(),
                    admin.status().scheduled());

            shop.pay(ORDER);
            Examples.check(admin.awaitCaughtUp("expiry", Examples.PATIENCE), "The payment was not handled");
            Examples.say(
                    "%s is %s: scheduled timeouts %d",
                    ORDER, shop.status(ORDER), admin.status().scheduled());
        }
    }

    /** With its default settings, H2 can lose its latest commits when the process is killed. */
    private static String jdbcUrl(Path directory) {
        return "jdbc:h2:" + directory.resolve("shop") + ";WRITE_DELAY=0;REUSE_SPACE=FALSE";
    }

    /** The child JVM: places an order, and waits between the two commits to be killed. */
    public static final class Victim {
        private Victim() {}

        public static void main(String[] args) throws SQLException {
            Path directory = Path.of(args[0]);
            try (PocketMQ mq = PocketMQ.open(directory.resolve("mq"))) {
                new Shop(mq, jdbcUrl(directory)).place(ORDER, () -> {
                    System.out.println(BETWEEN_COMMITS);
                    Examples.waitUntil("this process is killed", () -> false);
                });
            }
        }
    }
}
