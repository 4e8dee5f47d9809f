def penalty(network):
    return 0.1 * sum(weights.square().sum() for weights in network.parameters())
