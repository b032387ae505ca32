package io.pocketmq.spring;

import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;

/** Stops the listeners as soon as the context begins to close. Spring's task schedulers stop at that event too, before any lifecycle phase. */
final class EarlyStop implements ApplicationListener<ContextClosedEvent>, Ordered {
    private static final Logger LOG = LoggerFactory.getLogger(EarlyStop.class);

    private final ApplicationContext context;
    private final ListenerContainer listeners;

    EarlyStop(ApplicationContext context, ListenerContainer listeners) {
        this.context = context;
        this.listeners = listeners;
    }

    static Duration shutdownTimeout(Environment environment) {
        return Binder.get(environment)
                .bind("spring.lifecycle.timeout-per-shutdown-phase", Duration.class)
                .orElseGet(() -> Duration.ofSeconds(30));
    }

    @Override
    public void onApplicationEvent(ContextClosedEvent event) {
        if (event.getApplicationContext().equals(context)) {
            Duration timeout = shutdownTimeout(context.getEnvironment());
            try {
                listeners.stopAll().get(timeout.toMillis(), TimeUnit.MILLISECONDS);
            } catch (TimeoutException | ExecutionException e) {
                LOG.warn("The listeners have not stopped within {}, so the shutdown goes on without them", timeout);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** An application may have its events delivered on an executor. */
    @Override
    public boolean supportsAsyncExecution() {
        return false;
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }
}
