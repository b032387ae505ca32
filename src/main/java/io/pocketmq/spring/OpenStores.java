package io.pocketmq.spring;

import io.pocketmq.PocketMQ;
import java.util.Arrays;
import java.util.Optional;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** Finds the application's store without opening one that it has asked to have opened lazily. */
final class OpenStores {
    private OpenStores() {}

    static Optional<PocketMQ> ifOpen(ConfigurableListableBeanFactory beans) {
        return Arrays.stream(beans.getBeanNamesForType(PocketMQ.class, false, false))
                        .anyMatch(beans::containsSingleton)
                ? Optional.ofNullable(beans.getBeanProvider(PocketMQ.class).getIfUnique())
                : Optional.empty();
    }
}
