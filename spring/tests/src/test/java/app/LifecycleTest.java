package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.message.Message;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketTemplate;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

@Timeout(120)
class LifecycleTest {
    @RegisterExtension
    final Apps apps = new Apps();

    @TempDir
    Path directory;

    private void store(String... topics) {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            Stream.of(topics)
                    .forEach(topic -> mq.producer()
                            .send(Message.builder(topic).body("tea").build()));
        }
    }

    static class Starting {
        final CompletableFuture<Integer> groupsAtRefresh = new CompletableFuture<>();
        final BlockingQueue<String> received = new LinkedBlockingQueue<>();

        @EventListener
        @org.springframework.core.annotation.Order(0)
        void refreshed(ContextRefreshedEvent event) {
            groupsAtRefresh.complete(event.getApplicationContext()
                    .getBean(PocketMQ.class)
                    .admin()
                    .groups()
                    .size());
        }

        @PocketListener(group = "billing", topic = "orders")
        void bill(String order) {
            received.add(order);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void listenersStartOnceTheContextIsRefreshedAndKeepTheJvmAliveUntilItStops(boolean lazy) throws Exception {
        store("orders");
        var context = apps.start(
                "pocketmq.directory=" + directory + " spring.main.lazy-initialization=" + lazy,
                Starting.class,
                Apps.Lean.class);
        Starting bean = context.getBean(Starting.class);

        assertThat(bean.received.take()).isEqualTo("tea");
        assertThat(bean.groupsAtRefresh).isCompletedWithValue(0);
        assertThat(Thread.getAllStackTraces().keySet())
                .anyMatch(thread -> thread.getName().equals("pocketmq-keep-alive") && !thread.isDaemon());

        context.stop();
        assertThat(context.getBean(PocketMQ.class).admin().group("billing").members())
                .isEmpty();
        await().until(() -> !Apps.hasThread("pocketmq-keep-alive"));

        context.getBean(PocketTemplate.class).send("orders", "coffee");
        context.start();
        assertThat(bean.received.take()).isEqualTo("coffee");
    }

    @EnableScheduling
    static class Stopping {
        final CountDownLatch called = new CountDownLatch(1);
        final CompletableFuture<Integer> answer = new CompletableFuture<>();

        @Autowired
        ThreadPoolTaskExecutor executor;

        @Autowired
        JdbcTemplate jdbc;

        @Autowired
        ThreadPoolTaskScheduler scheduler;

        @PocketListener(group = "billing", topic = "orders")
        void bill(String order) throws Exception {
            called.countDown();
            await().forever().until(() -> Apps.hasThread("pocketmq-stop"));
            scheduler.submit(() -> {}).get();
            answer.complete(executor.submit(() -> jdbc.queryForObject("SELECT 42", Integer.class))
                    .get());
        }
    }

    @Test
    void aRunningCallFinishesWithTheExecutorAndTheDatabaseAndIsAcknowledged() throws Exception {
        store("orders");
        var context = apps.start("pocketmq.directory=" + directory, Stopping.class, Apps.Full.class);
        Stopping bean = context.getBean(Stopping.class);
        bean.called.await();

        context.close();

        assertThat(bean.answer).isCompletedWithValue(42);
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertThat(mq.admin().lag("billing").total()).isZero();
        }
    }

    static class Hanging {
        final CountDownLatch called = new CountDownLatch(4);
        final CountDownLatch interrupted = new CountDownLatch(4);

        @PocketListener(group = "a", topic = "orders")
        void a(String order) {
            called.countDown();
            try {
                new CountDownLatch(1).await();
            } catch (InterruptedException e) {
                interrupted.countDown();
            }
        }

        @PocketListener(group = "b", topic = "orders")
        void b(String order) {
            a(order);
        }

        @PocketListener(group = "c", topic = "orders")
        void c(String order) {
            a(order);
        }

        @PocketListener(group = "d", topic = "orders")
        void d(String order) {
            a(order);
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void callsThatHangAreAbandonedWithinBootsTimeoutAndComeAgain(CapturedOutput log) throws Exception {
        store("orders");
        var context = apps.start(
                "pocketmq.directory=" + directory + " spring.lifecycle.timeout-per-shutdown-phase=4500ms",
                Hanging.class,
                Apps.Lean.class);
        Hanging bean = context.getBean(Hanging.class);
        bean.called.await();

        context.close();

        bean.interrupted.await();
        assertThat(log).doesNotContain("have not stopped within");
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertThat(mq.admin().groups())
                    .hasSize(4)
                    .allMatch(group -> mq.admin().lag(group.name()).total() == 1);
        }
    }

    static class Child {
        @Autowired
        PocketTemplate template;

        @PocketListener(group = "billing", topic = "orders", retries = 0)
        void bill(String order) {
            template.send("invoices", order);
            throw new IllegalStateException();
        }
    }

    @Test
    void aChildContextsListenerSendsWithItsAcknowledgement() {
        var parent = apps.start("pocketmq.in-memory=true", Apps.Lean.class);
        PocketMQ mq = parent.getBean(PocketMQ.class);
        try (var child = new SpringApplicationBuilder(Child.class, Apps.Lean.class)
                .parent(parent)
                .registerShutdownHook(false)
                .run()) {
            parent.getBean(PocketTemplate.class).send("orders", "tea");

            await().until(() -> mq.admin().lag("billing").dead() == 1);
            assertThat(Apps.bodies(mq, "invoices")).isEmpty();
        }
    }

    static class BehindAProxy {
        static final BlockingQueue<String> RECEIVED = new LinkedBlockingQueue<>();

        interface Billing {
            void bill(String order);
        }

        @Bean
        Billing billing() {
            return (Billing) new ProxyFactory(new Billing() {
                        @Override
                        @PocketListener(group = "billing", topic = "orders")
                        public void bill(String order) {
                            RECEIVED.add(order);
                        }
                    })
                    .getProxy();
        }
    }

    @Test
    void aListenerBehindAHandMadeProxyIsFound() throws InterruptedException {
        apps.start("pocketmq.in-memory=true", BehindAProxy.class, Apps.Lean.class)
                .getBean(PocketTemplate.class)
                .send("orders", "tea");

        assertThat(BehindAProxy.RECEIVED.take()).isEqualTo("tea");
    }
}
