package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.util.StringUtils;

/** Kills a busy application again and again, and then compares its events with its rows. */
@Execution(ExecutionMode.CONCURRENT)
@Timeout(1200)
class KillIT {
    private static final int KILLS = Integer.getInteger("kills", 50);

    static Stream<Database> databases() {
        return Database.available();
    }

    @ParameterizedTest
    @MethodSource("databases")
    void thereIsOneEventForEachCommittedRowAndNoneForAnyOther(Database database, @TempDir Path directory)
            throws Exception {
        String url = database.emptied(directory);
        String store = directory.resolve("mq").toString();
        JdbcTemplate jdbc = new JdbcTemplate(new DriverManagerDataSource(url));
        jdbc.execute("CREATE TABLE orders (id VARCHAR(36) PRIMARY KEY)");
        jdbc.execute("CREATE TABLE invoices (id VARCHAR(36) PRIMARY KEY)");
        Random random = new Random(database.name().hashCode());
        StringBuilder log = new StringBuilder();

        for (int kill = 0; kill < KILLS; kill++) {
            // Every fifth dies while it is still settling what the one before left.
            log.append(runAndKill(
                    store,
                    url,
                    kill % 5 == 4 ? "Checked back" : BusyShop.BUSY,
                    kill % 5 == 4 ? 0 : random.nextInt(200),
                    directory));
        }

        try (var context = BusyShop.start(store, url)) {
            PocketMQ mq = context.getBean(PocketMQ.class);
            await().atMost(Duration.ofMinutes(2))
                    .until(() -> mq.admin().transactions().isEmpty());
            assertThat(mq.admin().awaitCaughtUp("billing", Duration.ofMinutes(5)))
                    .isTrue();
            List<String> orders = jdbc.queryForList("SELECT id FROM orders", String.class);
            Map<String, List<String>> results = Map.of(
                    "placed", Apps.bodies(mq, "placed"),
                    "invoices", jdbc.queryForList("SELECT id FROM invoices", String.class),
                    "billed", Apps.bodies(mq, "billed"),
                    "timeouts",
                            mq.admin().scheduled(Integer.MAX_VALUE).stream()
                                    .map(timer -> timer.message().bodyAsString())
                                    .toList());

            assertThat(orders).hasSizeGreaterThan(KILLS);
            assertThat(results.entrySet().stream()
                            .flatMap(result -> differences(orders, result.getKey(), result.getValue())))
                    .as("what differs from the orders on %s", database)
                    .isEmpty();
            int committed = StringUtils.countOccurrencesOf(log.toString(), "committed it");
            int rolledBack = StringUtils.countOccurrencesOf(log.toString(), "rolled it back");
            System.out.printf(
                    "%s: %d kills, %d orders; of the steps checked back, %d had committed and %d had not%n",
                    database, KILLS, orders.size(), committed, rolledBack);
            assertThat(committed + rolledBack).isPositive();
            assertThat(KILLS < 50 || (committed > 0 && rolledBack > 0))
                    .as("kills fell on both sides of a commit")
                    .isTrue();
        }
    }

    /** Describes each id that is not in a result once for each order that has it. */
    private static Stream<String> differences(List<String> orders, String name, List<String> result) {
        Map<String, Integer> surplus = new TreeMap<>();
        result.forEach(id -> surplus.merge(id, 1, Integer::sum));
        orders.forEach(id -> surplus.merge(id, -1, Integer::sum));
        return surplus.entrySet().stream()
                .filter(id -> id.getValue() != 0)
                .map(id -> "%s: %+d of %s".formatted(name, id.getValue(), id.getKey()));
    }

    /** Kills the process some milliseconds after it has printed a line, or has become busy. Returns what it printed. */
    private static String runAndKill(String store, String url, String line, int millis, Path directory)
            throws Exception {
        Path log = directory.resolve("log");
        Process shop = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-Xshare:auto",
                        "-cp",
                        classPath(),
                        BusyShop.class.getName(),
                        store,
                        url)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            await().atMost(Duration.ofMinutes(2))
                    .pollInterval(Duration.ofMillis(10))
                    .until(() -> {
                        String printed = Files.readString(log, StandardCharsets.ISO_8859_1);
                        return !shop.isAlive() || printed.contains(line) || printed.contains(BusyShop.BUSY);
                    });
            assertThat(shop.waitFor(millis, TimeUnit.MILLISECONDS))
                    .as(Files.readString(log, StandardCharsets.ISO_8859_1))
                    .isFalse();
        } finally {
            shop.destroyForcibly().waitFor();
        }
        return Files.readString(log, StandardCharsets.ISO_8859_1);
    }

    /** Leaves out what the shop does not use, which also shows that PocketMQ needs none of it. */
    private static String classPath() {
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(
                        entry -> !Path.of(entry)
                                .getFileName()
                                .toString()
                                .matches(
                                        "(jackson|hibernate|spring-test|spring-data|micrometer-(core|tracing|jakarta)|brave|mockito|byte-buddy|aspectj|spring-boot-(actuator|health|test|data|micrometer|jackson|hibernate|jpa)).*\\.jar"))
                .collect(Collectors.joining(File.pathSeparator));
    }
}
