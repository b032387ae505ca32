package io.pocketmq.junit;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.internal.payload.Limits;
import java.util.Objects;
import java.util.function.Consumer;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each test a fresh broker, and closes it afterwards. Ask for a parameter of type {@link TestMQ} for virtual time
 * and no threads, or of type {@link PocketMQ} or {@link Broker} for an in-memory store in real time.
 *
 * <p>A test shares its broker with its own constructor and its {@code BeforeEach} and {@code AfterEach} methods, and
 * with nothing else, so tests can run in parallel. A {@code BeforeAll} method gets another, which lasts for the class.
 *
 * <p>Asking for both kinds in one test is a {@link ParameterResolutionException}.
 */
public final class PocketMQExtension implements ParameterResolver {
    private final Consumer<PocketMQ.Builder> settings;

    /** Makes the extension with the default settings, as {@code @ExtendWith} does. */
    public PocketMQExtension() {
        this(builder -> {});
    }

    private PocketMQExtension(Consumer<PocketMQ.Builder> settings) {
        this.settings = settings;
    }

    /** Returns an extension for a {@code @RegisterExtension} field that applies settings to each broker it makes. */
    public static PocketMQExtension with(Consumer<PocketMQ.Builder> settings) {
        return new PocketMQExtension(Limits.present("settings", settings));
    }

    @Override
    public ExtensionContextScope getTestInstantiationExtensionContextScope(ExtensionContext rootContext) {
        return ExtensionContextScope.TEST_METHOD;
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        return type == TestMQ.class || type == PocketMQ.class || type == Broker.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        Class<?> type = parameter.getParameter().getType();
        // A store also shows what its parents hold, so the key names the context. JUnit closes what is in it.
        ExtensionContext.Store store = context.getStore(ExtensionContext.Namespace.create(PocketMQExtension.class));
        if (store.get(context.getUniqueId()) == null) {
            store.put(context.getUniqueId(), type == TestMQ.class ? TestMQ.create(settings) : openInRealTime());
        }
        Object broker = Objects.requireNonNull(store.get(context.getUniqueId()));
        if (!type.isInstance(broker)) {
            throw new ParameterResolutionException(context.getDisplayName()
                    + " asks for both a TestMQ and a real-time broker: take only the TestMQ, and call its mq()");
        }
        return broker;
    }

    private PocketMQ openInRealTime() {
        PocketMQ.Builder builder = PocketMQ.builder();
        settings.accept(builder);
        return builder.open();
    }
}
