package io.pocketmq.spring;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.consumer.PushConsumer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.core.Ordered;

/**
 * Starts the listeners once the context is refreshed, and stops them before anything that they may use. While they run, a thread of
 * its own keeps the JVM alive, since the store's are daemons. Thread-safe.
 */
final class ListenerContainer
        implements SmartInitializingSingleton,
                SmartLifecycle,
                ApplicationListener<ContextRefreshedEvent>,
                Ordered,
                DisposableBean {
    private static final Logger LOG = LoggerFactory.getLogger(ListenerContainer.class);

    private final ConfigurableApplicationContext context;
    private final MessagingSupport support;

    @GuardedBy("this")
    private List<ListenerMethod> listeners = List.of();

    @GuardedBy("this")
    private final List<PushConsumer> consumers = new ArrayList<>();

    @GuardedBy("this")
    private CompletableFuture<Boolean> stopped = new CompletableFuture<>();

    @GuardedBy("this")
    private boolean refreshed;

    @GuardedBy("this")
    private boolean running;

    ListenerContainer(ConfigurableApplicationContext context, MessagingSupport support) {
        this.context = context;
        this.support = support;
    }

    @Override
    public void afterSingletonsInstantiated() {
        List<ListenerMethod> found = new ListenerFinder(context, support).find();
        synchronized (this) {
            listeners = found;
        }
    }

    /** At first this comes too early. After a stop, as when a test context is paused, it starts the listeners again. */
    @Override
    public synchronized void start() {
        running = true;
        startIfReady();
    }

    @Override
    public synchronized void onApplicationEvent(ContextRefreshedEvent event) {
        if (event.getApplicationContext().equals(context)) {
            refreshed = true;
            startIfReady();
        }
    }

    @GuardedBy("this")
    private void startIfReady() {
        if (!running || !refreshed || !consumers.isEmpty() || listeners.isEmpty()) {
            return;
        }
        for (ListenerMethod listener : listeners) {
            consumers.add(listener.start());
            LOG.info(
                    "{} listens to {} as group {}",
                    listener.name(),
                    listener.settings().subscription().topics(),
                    listener.settings().group());
        }
        if (!context.containsBean(TestBeans.TEST_CONTEXT)) {
            CompletableFuture<Boolean> until = new CompletableFuture<>();
            stopped = until;
            startThread("pocketmq-keep-alive", until::join);
        }
    }

    private static void startThread(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(false);
        thread.start();
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Each consumer's failure is logged where it happens.
    public void stop(Runnable callback) {
        stopAll().whenComplete((none, failure) -> callback.run());
    }

    @Override
    public void stop() {
        stopAll().join();
    }

    /** Covers a start-up that fails after some listeners have started. */
    @Override
    public void destroy() {
        stop();
    }

    /** Closes the consumers side by side, so that together they wait no longer than one does. */
    CompletableFuture<?> stopAll() {
        List<PushConsumer> closing;
        synchronized (this) {
            running = false;
            closing = List.copyOf(consumers);
            consumers.clear();
            stopped.complete(true);
        }
        // Virtual time has one thread. And a listener that closes the context is not waited for only if its own thread
        // asks.
        boolean here =
                context.containsBean(TestBeans.TEST_MQ) || support.scope().isInListener();
        return CompletableFuture.allOf(closing.stream()
                .map(consumer -> CompletableFuture.runAsync(
                        () -> close(consumer), here ? Runnable::run : task -> startThread("pocketmq-stop", task)))
                .toArray(CompletableFuture<?>[]::new));
    }

    private static void close(PushConsumer consumer) {
        try {
            consumer.close();
        } catch (RuntimeException e) {
            LOG.warn("Listener {} did not stop cleanly, so its last messages may come again", consumer.id(), e);
        }
    }

    @Override
    public synchronized boolean isRunning() {
        return running;
    }

    /** After the application's own listeners for the event. */
    @Override
    public int getOrder() {
        return Ordered.LOWEST_PRECEDENCE;
    }
}
