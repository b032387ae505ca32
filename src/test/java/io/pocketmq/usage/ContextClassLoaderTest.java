package io.pocketmq.usage;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.producer.TransactionState;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class ContextClassLoaderTest extends OnThreadsInMemory {
    private static final ClassLoader PARENT = ContextClassLoaderTest.class.getClassLoader();

    /** Runs work on a thread of the lowest priority whose context loader has a name, and waits for it. */
    private static void as(String loaderName, Runnable work) throws Exception {
        with(new ClassLoader(loaderName, PARENT) {}, work);
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private static void with(ClassLoader loader, Runnable work) throws Exception {
        FutureTask<ClassLoader> task = new FutureTask<>(() -> {
            work.run();
            return Thread.currentThread().getContextClassLoader();
        });
        Thread thread = new Thread(task);
        thread.setContextClassLoader(loader);
        thread.setPriority(Thread.MIN_PRIORITY);
        thread.start();
        thread.join();
        assertThat(task.get()).as("the caller's loader afterwards").isSameAs(loader);
    }

    private static String loaderName() {
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        return loader == null ? "none" : loader.getName();
    }

    private void noteLoader(String who) {
        seen.add(who + " with " + loaderName());
    }

    private void assertOnly(String... expected) {
        await().until(() -> Set.copyOf(List.copyOf(seen)).size() >= expected.length);
        assertThat(List.copyOf(seen)).containsOnly(expected);
    }

    @ParameterizedTest
    @MethodSource(HandlerKind.WITH_EVERY_ORDERING)
    void eachHandlerRunsWithTheLoaderOfWhoeverStartedItAndAtNormalPriority(HandlerKind kind, Ordering ordering)
            throws Exception {
        Set<Integer> priorities = ConcurrentHashMap.newKeySet();
        for (String group : List.of(GROUP, "audit")) {
            as(
                    group,
                    () -> kind.start(mq().consumer(group).subscribe(TOPIC).ordering(ordering), delivery -> {
                        priorities.add(Thread.currentThread().getPriority());
                        noteLoader(group);
                        Thread.currentThread().setContextClassLoader(null);
                    }));
        }
        for (int round = 1; round <= 5; round++) {
            as("sender", () -> send("a1"));
            int calls = 2 * round;
            await().until(() -> seen.size() == calls);
        }

        assertOnly("billing with billing", "audit with audit");
        assertThat(priorities).containsExactly(Thread.NORM_PRIORITY);
    }

    @ParameterizedTest
    @MethodSource(HandlerKind.WITH_EVERY_ORDERING)
    void aLoaderThatOneCallSetsDoesNotReachTheNext(HandlerKind kind, Ordering ordering) throws Exception {
        for (int i = 0; i < 200; i++) {
            send("a" + i);
        }
        MessageHandler meddling = delivery -> {
            noteLoader("handler");
            Thread.currentThread().setContextClassLoader(null);
        };

        as("shop", () -> {
            ConsumerBuilder member = mq().consumer(GROUP).subscribe(TOPIC).ordering(ordering);
            if (kind == HandlerKind.BATCH) {
                member.startBatch(1, deliveries -> meddling.handle(deliveries.get(0)));
            } else {
                kind.start(member, meddling);
            }
        });

        await().until(() -> seen.size() == 200);
        assertOnly("handler with shop");
    }

    @Test
    void aPlainSubscriberRunsWithTheLoaderOfWhoeverSubscribed() throws Exception {
        as("shop", () -> mq().subscribe(TOPIC, delivery -> noteLoader("subscriber")));
        as("sender", () -> send("a1"));

        assertOnly("subscriber with shop");
    }

    @Test
    void aThreadOfTheCallersExecutorGetsItsOwnLoaderBack() throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        try {
            String own = pool.submit(ContextClassLoaderTest::loaderName).get();
            as("shop", () -> member().executor(pool).start(delivery -> noteLoader("handler")));
            send("a1");

            assertOnly("handler with shop");
            assertThat(pool.submit(ContextClassLoaderTest::loaderName).get()).isEqualTo(own);
        } finally {
            pool.shutdownNow();
        }
    }

    @Test
    void aMembersListenersAndStrategyRunWithItsLoaderWhoeverCausesTheCall() throws Exception {
        AssignmentListener listener = new AssignmentListener() {
            @Override
            public void assigned(Set<MessageQueue> queues) {
                noteLoader("assigned");
            }

            @Override
            public void revoked(Set<MessageQueue> queues) {
                noteLoader("revoked");
            }
        };
        AllocationStrategy strategy = (members, queues, current) -> {
            noteLoader("strategy");
            return AllocationStrategy.sticky().allocate(members, queues, current);
        };
        as(
                "shop",
                () -> member().allocation(strategy)
                        .onAssignment(listener)
                        .onDeadLetter(letter -> noteLoader("onDeadLetter"))
                        .start(delivery -> delivery.deadLetter("malformed")));

        as("sender", () -> send("a1"));
        await().until(() -> dead().size() == 1);
        as("operator", () -> admin().resizeTopic(TOPIC, 4));
        await().until(() -> admin().group(GROUP).members().get(0).queues().size() == 4);
        as("newcomer", () -> member().start(delivery -> {}));

        assertOnly("strategy with shop", "assigned with shop", "revoked with shop", "onDeadLetter with shop");
    }

    @Test
    void aTransactionCheckerRunsWithTheLoaderOfWhoeverSetIt() throws Exception {
        as(
                "shop",
                () -> producer().checkTransactions("shop", transaction -> {
                    noteLoader("checker");
                    return TransactionState.ROLLBACK;
                }));
        as(
                "sender",
                () -> producer()
                        .prepare("shop", "tx", List.of(message("a1").build()))
                        .close());

        assertOnly("checker with shop");
    }

    @Test
    void eachLagListenerRunsWithTheLoaderOfWhoeverRegisteredIt() throws Exception {
        member().start(delivery -> {});
        for (String name : List.of("alerts", "charts")) {
            as(name, () -> admin().watchLag(ofMillis(5), lag -> noteLoader(name)));
        }

        assertOnly("alerts with alerts", "charts with charts");
    }

    @ParameterizedTest
    @EnumSource
    void theLoaderOfAClosedConsumerCanBeCollectedWhileTheStoreStaysOpen(Ordering ordering) throws Exception {
        WeakReference<ClassLoader> loader = runPlugin(ordering);

        // An idle worker ends in time, which would hide one that keeps the loader. So the workers are kept in use.
        member().ordering(ordering).start(delivery -> {});
        await().pollInterval(ofMillis(50)).until(() -> {
            send("a1");
            System.gc();
            return loader.get() == null;
        });
    }

    private WeakReference<ClassLoader> runPlugin(Ordering ordering) throws Exception {
        PluginLoader loader = new PluginLoader();
        Runnable plugin = (Runnable) loader.define(Plugin.class)
                .getConstructor(PocketMQ.class, Ordering.class)
                .newInstance(mq(), ordering);
        with(loader, plugin);
        return new WeakReference<>(loader);
    }

    private static final class PluginLoader extends ClassLoader {
        PluginLoader() {
            super("plugin", PARENT);
        }

        /** Defines a second copy of a class, which belongs to this loader. */
        Class<?> define(Class<?> type) throws IOException {
            try (InputStream in = PARENT.getResourceAsStream(type.getName().replace('.', '/') + ".class")) {
                byte[] code = in.readAllBytes();
                return defineClass(type.getName(), code, 0, code.length);
            }
        }
    }

    /** An application that is the first to use a shared store, and so causes its threads to start, and then leaves. */
    public static final class Plugin implements Runnable, MessageHandler {
        private final PocketMQ mq;
        private final Ordering ordering;

        public Plugin(PocketMQ mq, Ordering ordering) {
            this.mq = mq;
            this.ordering = ordering;
        }

        @Override
        public void run() {
            try (PushConsumer consumer = mq.consumer("plugin")
                    .subscribe("plugin")
                    .ordering(ordering)
                    .retry(RetryPolicy.fixed(ofMillis(1), 1))
                    .start(this)) {
                mq.producer().send(Message.builder("plugin").build());
                assertThat(mq.admin().awaitCaughtUp("plugin", ofSeconds(60))).isTrue();
            }
        }

        @Override
        public void handle(Delivery delivery) throws IOException {
            if (delivery.attempt() == 1) {
                throw new IOException("an exception keeps the classes of its stack trace alive");
            }
        }
    }
}
