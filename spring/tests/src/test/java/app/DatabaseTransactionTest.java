package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketTemplate;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.event.TransactionPhase;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Sends in transactions, on each database. A commit is made to fail by the connection, before or after it reaches the real database. */
@Timeout(120)
class DatabaseTransactionTest {
    @RegisterExtension
    final Apps apps = new Apps();

    @TempDir
    Path directory;

    private String url;
    private ConfigurableApplicationContext context;
    private PocketMQ mq;
    private PocketTemplate template;
    private JdbcTemplate jdbc;
    private TransactionTemplate transaction;

    interface CommitFault {
        void commit(Connection real) throws Exception;
    }

    /** Replaces the next commit of the thread that sets it. */
    static final ThreadLocal<CommitFault> FAULT = new ThreadLocal<>();

    @org.springframework.transaction.annotation.EnableTransactionManagement
    static class Shop {
        @Bean
        static DataSource database(@Value("${url}") String url) {
            return new DelegatingDataSource(new DriverManagerDataSource(url)) {
                @Override
                public Connection getConnection() throws SQLException {
                    Connection real = super.getConnection();
                    return (Connection) Proxy.newProxyInstance(
                            getClass().getClassLoader(),
                            new Class<?>[] {Connection.class},
                            (proxy, method, arguments) -> {
                                CommitFault fault = FAULT.get();
                                if (fault != null && method.getName().equals("commit")) {
                                    FAULT.remove();
                                    fault.commit(real);
                                    return null;
                                }
                                try {
                                    return method.invoke(real, arguments);
                                } catch (InvocationTargetException e) {
                                    throw e.getCause();
                                }
                            });
                }
            };
        }

        @Bean
        static PlatformTransactionManager manager(DataSource database) {
            return new DataSourceTransactionManager(database);
        }
    }

    static Stream<Database> databases() {
        return Database.available();
    }

    private void start(Database database, Class<?>... more) {
        url = database.emptied(directory) + (database == Database.H2 ? ";DB_CLOSE_DELAY=-1" : "");
        jdbc = new JdbcTemplate(new DriverManagerDataSource(url));
        jdbc.execute("CREATE TABLE orders (id VARCHAR(20) PRIMARY KEY)");
        restart("", more);
    }

    private void restart(String properties, Class<?>... more) {
        context = apps.start(
                "pocketmq.directory=" + directory.resolve("mq") + " url=" + url + " " + properties,
                Stream.concat(Stream.of(more), Stream.of(Shop.class, Apps.Lean.class))
                        .toArray(Class<?>[]::new));
        mq = context.getBean(PocketMQ.class);
        template = context.getBean(PocketTemplate.class);
        jdbc = new JdbcTemplate(context.getBean(DataSource.class));
        transaction = new TransactionTemplate(context.getBean(PlatformTransactionManager.class));
    }

    @AfterEach
    void closeH2() {
        context.close();
        if (url.contains(":h2:")) {
            jdbc.execute("SHUTDOWN");
        }
    }

    private TransactionTemplate with(int propagation) {
        TransactionTemplate other = new TransactionTemplate(transaction.getTransactionManager());
        other.setPropagationBehavior(propagation);
        return other;
    }

    private void send(String body) {
        template.send("events", "key", body);
    }

    private List<String> events() {
        return Apps.bodies(mq, "events");
    }

    private int rows() {
        return jdbc.queryForObject("SELECT COUNT(*) FROM pocketmq_commits", Integer.class);
    }

    @ParameterizedTest
    @MethodSource("databases")
    void onlyWhatCommitsIsPublishedAndNotBefore(Database database) {
        start(database);

        transaction.executeWithoutResult(status -> {
            send("first");
            with(TransactionDefinition.PROPAGATION_NESTED).executeWithoutResult(nested -> {
                send("undone by a savepoint");
                nested.setRollbackOnly();
            });
            template.sendAll(Stream.of("second", "third")
                    .map(body -> template.message("events", body).key("key").build())
                    .toList());
            assertThat(events()).isEmpty();
        });
        transaction.executeWithoutResult(status -> {
            send("rolled back");
            with(TransactionDefinition.PROPAGATION_REQUIRES_NEW).executeWithoutResult(inner -> send("inner"));
            with(TransactionDefinition.PROPAGATION_NOT_SUPPORTED).executeWithoutResult(none -> send("outside"));
            status.setRollbackOnly();
        });

        assertThat(events()).containsExactly("first", "second", "third", "inner", "outside");
        assertThat(mq.admin().transactions()).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("databases")
    void aSwallowedSqlErrorLeavesRowsAndEventsInStep(Database database) {
        start(database);

        transaction.executeWithoutResult(status -> {
            jdbc.update("INSERT INTO orders VALUES ('tea')");
            send("tea");
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void beforeCommit(boolean readOnly) {
                    assertThatThrownBy(() -> jdbc.update("INSERT INTO orders VALUES ('tea')"))
                            .isInstanceOf(DataAccessException.class);
                }
            });
        });

        assertThat(events()).hasSize(database == Database.POSTGRESQL ? 0 : 1);
        assertThat(events()).isEqualTo(jdbc.queryForList("SELECT id FROM orders", String.class));
    }

    @ParameterizedTest
    @MethodSource("databases")
    void aCommitWhoseAnswerIsLostIsCheckedBackAndKeepsItsOrder(Database database) {
        start(database);
        template.schedule("timeouts", "key", "old", Duration.ofHours(1));
        List<String> bodies = IntStream.range(0, 20).mapToObj(Integer::toString).toList();

        for (boolean reached : List.of(false, true)) {
            assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                        bodies.forEach(body -> send(reached ? body : "lost"));
                        template.cancelByKey("timeouts", "key");
                        template.schedule("timeouts", "key", "new", Duration.ofHours(1));
                        FAULT.set(real -> {
                            if (reached) {
                                real.commit();
                            } else {
                                real.rollback();
                            }
                            throw new SQLException("The connection broke");
                        });
                    }))
                    .hasRootCauseMessage("The connection broke");
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> mq.admin().transactions().isEmpty());

            assertThat(mq.admin().scheduled(10))
                    .extracting(timer -> timer.message().bodyAsString())
                    .containsExactly(reached ? "new" : "old");
        }
        assertThat(events()).isEqualTo(bodies);
    }

    @ParameterizedTest
    @MethodSource("databases")
    void aCommitThatIsStillOnItsWayAtTheNextStartIsWaitedFor(Database database) throws Exception {
        start(database);
        CompletableFuture<Boolean> stopped = new CompletableFuture<>();
        CompletableFuture<Boolean> mayCommit = new CompletableFuture<>();
        TransactionTemplate old = transaction;
        CompletableFuture<Void> slow = CompletableFuture.runAsync(
                () -> old.executeWithoutResult(status -> {
                    send("slow");
                    context.close();
                    stopped.complete(true);
                    mayCommit.join();
                }),
                task -> new Thread(task).start());
        stopped.get();

        Thread next = new Thread(() -> restart(""));
        next.start();
        await().atMost(Duration.ofMinutes(1))
                .until(() -> Stream.of(next.getStackTrace())
                        .anyMatch(frame -> frame.getMethodName().equals("insert")));
        mayCommit.complete(true);
        slow.get();
        next.join();

        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(events()).containsExactly("slow"));
    }

    @ParameterizedTest
    @MethodSource("databases")
    void theTableIsPrunedButNotOfUndecidedRowsOrAnotherStores(Database database) {
        start(database);
        jdbc.update("INSERT INTO pocketmq_commits VALUES ('another store', 'its own', 0, 0)");
        transaction.executeWithoutResult(status -> send("decided"));
        mq.producer().checkTransactions("pocketmq-spring", pending -> TransactionState.UNKNOWN);
        assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                    send("undecided");
                    FAULT.set(real -> {
                        real.commit();
                        throw new SQLException("The connection broke");
                    });
                }))
                .hasRootCauseMessage("The connection broke");

        context.close();
        assertThat(rows()).isEqualTo(2);

        context = apps.start(
                "spring.main.lazy-initialization=true pocketmq.directory=" + directory.resolve("mq") + " url=" + url,
                Shop.class,
                Apps.Lean.class);
        assertThat(Apps.bodies(context.getBean(PocketMQ.class), "events")).containsExactly("decided", "undecided");
        context.close();
        assertThat(rows()).isEqualTo(1);
    }

    @Test
    void aLaterCommitDoesNotOvertakeAnEarlierOneWithItsKey() throws Exception {
        start(Database.H2);
        Thread later = new Thread(() -> transaction.executeWithoutResult(status -> send("paid")));

        transaction.executeWithoutResult(status -> {
            send("created");
            FAULT.set(real -> {
                real.commit();
                later.start();
                await().until(() -> !later.isAlive()
                        || Stream.of(later.getStackTrace())
                                .anyMatch(frame -> frame.getMethodName().equals("awaitTurn")));
                CompletableFuture.runAsync(() ->
                                transaction.executeWithoutResult(other -> template.send("events2", "key", "free")))
                        .get();
                assertThat(Apps.bodies(mq, "events2")).containsExactly("free");
            });
        });
        later.join();

        assertThat(events()).containsExactly("created", "paid");
    }

    static class Phases {
        @Autowired
        PocketTemplate template;

        @Autowired
        PocketMQ mq;

        @TransactionalEventListener(phase = TransactionPhase.BEFORE_COMMIT)
        void before(String event) {
            template.send("events", "key", event + " before");
            assertThat(mq.admin().transactions()).hasSize(1);
        }

        @TransactionalEventListener
        void after(String event) {
            template.send("events", "key", event + " after");
        }
    }

    @Test
    void eventListenersCanSendBeforeAndAfterTheCommit() {
        start(Database.H2, Phases.class);

        transaction.executeWithoutResult(status -> context.publishEvent("placed"));

        assertThat(events()).containsExactly("placed before", "placed after");
    }

    @Test
    void aReadOnlyTransactionSendsAtItsEndAndWritesNothing() {
        start(Database.H2);
        transaction.setReadOnly(true);

        transaction.executeWithoutResult(status -> {
            send("dropped");
            status.setRollbackOnly();
        });
        transaction.executeWithoutResult(status -> {
            send("sent");
            assertThat(events()).isEmpty();
        });

        assertThat(events()).containsExactly("sent");
        assertThat(rows()).isZero();
    }

    @Test
    void aTransactionOnAnotherDatabaseIsRefused() {
        start(Database.H2);
        var other = new TransactionTemplate(
                new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:other")));

        assertThatIllegalStateException()
                .isThrownBy(() -> other.executeWithoutResult(status -> {
                    jdbc.queryForList("SELECT * FROM orders");
                    send("never");
                }))
                .withMessageContaining("not on the application's primary DataSource");
        assertThat(events()).isEmpty();
    }

    @Test
    void aTransactionOnAnotherDatabaseInsideOneOnOursIsRefused() {
        start(Database.H2);
        var other = new TransactionTemplate(
                new DataSourceTransactionManager(new DriverManagerDataSource("jdbc:h2:mem:other")));

        assertThatIllegalStateException()
                .isThrownBy(() ->
                        transaction.executeWithoutResult(outer -> other.executeWithoutResult(inner -> send("never"))))
                .withMessageContaining("two DataSources");
    }

    @ParameterizedTest
    @MethodSource("databases")
    void aCommitThatSpringReportsAsARollbackIsPublished(Database database) {
        start(database);

        assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                    jdbc.update("INSERT INTO orders VALUES ('tea')");
                    send("tea");
                    TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                        @Override
                        public void beforeCommit(boolean readOnly) {
                            transaction.executeWithoutResult(joined -> joined.setRollbackOnly());
                        }
                    });
                }))
                .isInstanceOf(org.springframework.transaction.UnexpectedRollbackException.class);

        await().until(() -> mq.admin().transactions().isEmpty());
        assertThat(events()).isEqualTo(jdbc.queryForList("SELECT id FROM orders", String.class));
    }

    @Test
    void aSendThatIsRefusedThrowsAtTheCallAndRollsTheWorkBack() {
        start(Database.H2);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> transaction.executeWithoutResult(status -> {
                    jdbc.update("INSERT INTO orders VALUES ('tea')");
                    send("small");
                    template.send("events", new byte[5 << 20]);
                }));

        assertThat(jdbc.queryForList("SELECT * FROM orders")).isEmpty();
        assertThat(events()).isEmpty();
        assertThat(mq.admin().transactions()).isEmpty();
    }

    static class Idempotent {
        @Autowired
        PocketTemplate template;

        @Autowired
        DataSource database;

        @PocketListener(group = "billing", topic = "orders", retryDelay = "1ms")
        @Transactional
        void bill(String order, Delivery delivery) {
            JdbcTemplate jdbc = new JdbcTemplate(database);
            if (jdbc.queryForList("SELECT * FROM orders WHERE id = ?", order).isEmpty()) {
                jdbc.update("INSERT INTO orders VALUES (?)", order);
                template.send("events", order);
                delivery.retryAfter(Duration.ZERO);
            }
        }
    }

    @Test
    void aListenerThatSkipsWorkAlreadyDoneDoesNotLoseItsSend() {
        start(Database.H2, Idempotent.class);

        template.send("orders", "tea");

        assertThat(mq.admin().awaitCaughtUp("billing", Duration.ofMinutes(1))).isTrue();
        assertThat(mq.admin().group("billing").calls()).isEqualTo(2);
        assertThat(events()).containsExactly("tea");
    }

    static class Pipeline {
        static volatile CountDownLatch filled;

        @Autowired
        PocketTemplate template;

        @PocketListener(group = "first", topic = "raw", retries = 0)
        @Transactional
        void first(byte[] body) throws InterruptedException {
            filled.await();
            template.send("cooked", body);
        }

        @PocketListener(group = "second", topic = "cooked", retries = 0)
        void second(byte[] body) {}
    }

    @Test
    void aFullStoreDrainsThroughATransactionalListener() {
        Pipeline.filled = new CountDownLatch(1);
        start(Database.H2);
        context.close();
        restart("pocketmq.retention.max-bytes=8MB", Pipeline.class);
        AtomicInteger sent = new AtomicInteger();
        assertThatThrownBy(() -> {
                    for (; ; sent.incrementAndGet()) {
                        template.send("raw", new byte[32 << 10]);
                    }
                })
                .isInstanceOf(StoreFullException.class);

        Pipeline.filled.countDown();

        await().atMost(Duration.ofMinutes(1))
                .until(() -> mq.admin().group("second").calls() == sent.get());
        assertThat(mq.admin().deadLetters("first", 1)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", ";WRITE_DELAY=0", ";REUSE_SPACE=FALSE"})
    @ExtendWith(OutputCaptureExtension.class)
    void anH2ThatCanLoseCommitsIsWarnedOf(String settings, CapturedOutput log) {
        start(Database.H2);
        assertThat(log).doesNotContain("Add ;WRITE_DELAY=0");
        context.close();
        jdbc.execute("SHUTDOWN");
        url = "jdbc:h2:file:" + directory.resolve("plain") + ";DB_CLOSE_DELAY=-1" + settings;

        restart("");

        assertThat(log).contains("Add ;WRITE_DELAY=0;REUSE_SPACE=FALSE");
    }
}
