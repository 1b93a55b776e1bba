# Prints the shipping cost of an order. Usage: sh shipping.sh TOTAL
echo "flat rate: 5"
