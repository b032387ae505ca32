package io.pocketmq.spring;

import io.pocketmq.Broker;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;

/**
 * Adds listeners and the template to whichever broker there is. An application that uses neither is left as it was: no table, no
 * thread, and no bean name that it might have used itself.
 */
@Configuration(proxyBeanMethods = false)
@ConditionalOnBean(Broker.class)
final class MessagingConfiguration {
    /** A child context shares its parent's, as it does the template. */
    @Bean("io.pocketmq.spring.messagingSupport")
    @ConditionalOnMissingBean
    MessagingSupport support(ApplicationContext context) {
        return new MessagingSupport(new Payloads(context), new Tracing(context), new ListenerScope());
    }

    @Bean("io.pocketmq.spring.listeners")
    ListenerContainer listeners(ConfigurableApplicationContext context, MessagingSupport support) {
        return new ListenerContainer(context, support);
    }

    @Bean("io.pocketmq.spring.earlyStop")
    EarlyStop earlyStop(ApplicationContext context, ListenerContainer listeners) {
        return new EarlyStop(context, listeners);
    }

    @Bean("io.pocketmq.spring.transactions")
    @ConditionalOnMissingBean
    TransactionLifecycle transactions(ConfigurableApplicationContext context) {
        return new TransactionLifecycle(context);
    }

    @Bean("io.pocketmq.spring.template")
    @Lazy
    @ConditionalOnMissingBean
    PocketTemplate template(Broker broker, MessagingSupport support, TransactionLifecycle transactions) {
        transactions.expectSends();
        return new RoutingTemplate(broker, support, transactions);
    }
}
