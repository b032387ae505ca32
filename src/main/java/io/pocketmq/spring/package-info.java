/**
 * Spring Boot 3.5 and 4 support: a store from {@code pocketmq.*} properties, {@link io.pocketmq.spring.PocketListener} methods and a
 * {@link io.pocketmq.spring.PocketTemplate} that follows database transactions. It uses only PocketMQ's public API.
 */
@NullMarked
package io.pocketmq.spring;

import org.jspecify.annotations.NullMarked;
