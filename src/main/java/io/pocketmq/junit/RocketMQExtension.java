package io.pocketmq.junit;

import io.pocketmq.endpoint.RocketMQEndpoint;
import io.pocketmq.internal.arguments.Checks;
import java.util.Objects;
import java.util.function.Consumer;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each test class a {@link RocketMQEndpoint} on a new store, for RocketMQ's own clients, and closes both afterwards. Ask for a
 * parameter of that type. A nested class shares the endpoint of the class around it.
 *
 * <p>It sets three of the client's system properties. {@code rocketmq.namesrv.addr} names the endpoint while the class runs, so a client
 * that is given no address finds it. Unless you have set them, {@code rocketmq.client.rebalance.minInterval} lets a 5.x consumer start
 * without its pause of a second, and {@code rocketmq.client.localOffsetStoreDir} keeps broadcast offsets from outliving the tests. The
 * client reads those two once in a JVM, when it is first used.
 */
public final class RocketMQExtension implements BeforeAllCallback, BeforeEachCallback, ParameterResolver {
    private static final ExtensionContext.Namespace NAMESPACE =
            ExtensionContext.Namespace.create(RocketMQExtension.class);

    private final Consumer<RocketMQEndpoint.Builder> settings;

    /** Makes the extension with the default settings, as {@code @ExtendWith} does. */
    public RocketMQExtension() {
        this(builder -> {});
    }

    private RocketMQExtension(Consumer<RocketMQEndpoint.Builder> settings) {
        this.settings = settings;
    }

    /** Returns an extension for a static {@code @RegisterExtension} field that applies settings, such as shorter delays, to its endpoint. */
    public static RocketMQExtension with(Consumer<RocketMQEndpoint.Builder> settings) {
        return new RocketMQExtension(Checks.present("settings", settings));
    }

    /** Starts the endpoint. */
    @Override
    public void beforeAll(ExtensionContext context) {
        endpoint(context);
    }

    /** Starts the endpoint, if the extension was registered too late for the class. */
    @Override
    public void beforeEach(ExtensionContext context) {
        endpoint(context);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == RocketMQEndpoint.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        return endpoint(context);
    }

    /** A store also shows what its parents hold, and JUnit closes what is in it. */
    @SuppressWarnings("deprecation") // Its successor came with JUnit 6.
    private RocketMQEndpoint endpoint(ExtensionContext context) {
        ExtensionContext ofClass = context;
        while (ofClass.getTestMethod().isPresent()) {
            ofClass = ofClass.getParent().orElseThrow();
        }
        return Objects.requireNonNull(ofClass.getStore(NAMESPACE)
                        .getOrComputeIfAbsent(
                                TestEndpoint.class, key -> new TestEndpoint(settings), TestEndpoint.class))
                .endpoint();
    }
}
